//! `fetch`, against a server on the loopback interface. No test here reaches any other host.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::copy::{Copy, SMALL, outcome};

fn answer(mut stream: TcpStream) -> std::io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = request[0].split(' ').nth(1).unwrap();
    let tag = target
        .strip_suffix("/xml/cl.xml")
        .and_then(|path| path.rsplit('/').next());
    let ok =
        |length: usize, body: &str| format!("200 OK\r\nContent-Length: {length}\r\n\r\n{body}");
    let moved = |to: &str| format!("302 Found\r\nLocation: {to}\r\nContent-Length: 0\r\n\r\n");
    let reply = match tag.unwrap_or("") {
        "v1" | "v2" => ok(SMALL.len(), SMALL),
        // Only a proxy is asked for a whole URL.
        "proxied" if target.starts_with("http://") => ok(SMALL.len(), SMALL),
        "moved" => moved("/v1/xml/cl.xml"),
        "circle" => moved("/circle/xml/cl.xml"),
        "cut" => ok(SMALL.len(), &SMALL[..1000]),
        "cut-silently" => format!("200 OK\r\n\r\n{}", &SMALL[..1000]),
        "portal" => ok(13, "<html></html>"),
        "endless" => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            loop {
                stream.write_all(&[b' '; 1 << 16])?;
            }
        }
        "silent" => return std::io::copy(&mut stream, &mut std::io::sink()).map(drop),
        _ => "404 Not Found\r\nContent-Length: 0\r\n\r\n".to_owned(),
    };
    write!(
        stream,
        "HTTP/1.1 {}",
        reply.replacen("\r\n", "\r\nConnection: close\r\n", 1)
    )
}

/// A checkout that is pinned to `v1` of [`SMALL`], and a server that has it.
struct Setting {
    copy: Copy,
    base: String,
}

impl Setting {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|stream| drop(answer(stream)))
        });
        let setting = Self {
            copy: Copy::small(),
            base,
        };
        setting.pin("v1", SMALL);
        setting
    }

    fn pin(&self, tag: &str, xml: &str) {
        let sum: String = Sha256::digest(xml)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        self.copy.write(
            "registry/pin.toml",
            format!("format = 1\ntag = '{tag}'\nsha256 = '{sum}'\n"),
        );
    }

    fn fetch(&self, args: &[&str]) -> Command {
        let mut command = self.copy.command(&[&["fetch"], args].concat());
        let is_proxy =
            |name: &std::ffi::OsStr| name.to_string_lossy().to_lowercase().ends_with("_proxy");
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_proxy(name)) {
            command.env_remove(name);
        }
        command.env("CL_REGISTRY_URL", &self.base);
        command
    }
}

#[test]
fn the_pinned_release_is_saved_also_through_a_redirect() {
    let setting = Setting::new();
    for tag in ["v1", "moved"] {
        setting.pin(tag, SMALL);
        setting.copy.write("registry/cl.xml", "earlier");
        assert!(outcome(&mut setting.fetch(&[]), true).contains("matches the pin"));
        assert_eq!(setting.copy.read("registry/cl.xml"), SMALL);
    }
}

#[test]
fn a_wrong_checksum_saves_nothing() {
    let setting = Setting::new();
    setting.pin("v1", "another file");
    setting
        .copy
        .refuses(&mut setting.fetch(&[]), "wrong checksum");
    setting
        .copy
        .refuses(&mut setting.fetch(&["v1"]), "wrong checksum");
}

#[test]
fn a_failed_download_names_its_cause_and_keeps_the_earlier_file() {
    let setting = Setting::new();
    setting.copy.write("registry/cl.xml", "earlier");
    for (args, cause) in [
        (&["v404"][..], "no such release"),
        (&["cut"], "cut short"),
        (&["cut-silently"], "cut short"),
        (&["portal"], "web page"),
        (&["circle"], "redirects"),
        (&["endless"], "larger than the limit of 32 MiB"),
        (&["silent", "--timeout", "1"], "timed out"),
        (&["../v1"], "not a tag"),
    ] {
        setting.copy.refuses(&mut setting.fetch(args), cause);
    }
}

#[test]
fn with_no_answer_it_says_how_to_bring_the_file_by_hand() {
    let setting = Setting::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || drop(listener.accept()));
    let advice = "run `cargo xtask regen --xml cl-v1.xml`";
    setting
        .copy
        .refuses(&mut setting.fetch(&["--base-url", &base]), advice);
}

#[test]
fn the_proxy_variable_is_followed() {
    let setting = Setting::new();
    setting
        .copy
        .refuses(&mut setting.fetch(&["proxied"]), "404");
    outcome(
        setting.fetch(&["proxied"]).env("http_proxy", &setting.base),
        true,
    );
}

#[test]
fn another_release_moves_the_pin_only_when_it_is_regenerated_from() {
    let setting = Setting::new();
    setting.pin("v1", "another file");
    outcome(&mut setting.fetch(&["v2"]), true);
    assert!(setting.copy.read("registry/pin.toml").contains("v1"));
    setting.copy.succeeds(&["regen", "--allow-breaking"]);
    assert!(
        setting
            .copy
            .read("registry/pin.toml")
            .contains("tag = \"v2\"")
    );
    assert!(outcome(&mut setting.fetch(&[]), true).contains("matches the pin"));
}

#[test]
fn a_download_from_before_a_colleagues_update_does_not_undo_it() {
    let setting = Setting::new();
    let copy = &setting.copy;
    setting.pin("v1", "another file");
    outcome(&mut setting.fetch(&["v2"]), true);
    copy.succeeds(&["regen", "--allow-breaking"]);
    copy.write("cl-v3.xml", SMALL.replace("0.9.1", "0.9.2"));
    copy.succeeds(&["regen", "--xml", "cl-v3.xml"]);
    let cause = "registry/cl.xml is older than the pin, which is at v3";
    copy.refuses(&mut copy.command(&["regen"]), cause);
}
