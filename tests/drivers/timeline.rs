//! Tracing commands to a file. A timeline is process-wide, so each test has its own process.

use cl::{Buffer, ErrorKind, Queue, Timeline};
use cl_tests::isolate::{case, isolated, rerun};
use serde_json::Value;

use crate::buffers::add_kernel;

fn work(queue: &Queue) {
    let (add, mut buffer) = (add_kernel(queue), Buffer::<i32>::zeros(queue, 64).unwrap());
    (0..300).for_each(|_| launch!(add, queue, 64, (&mut buffer, 1)).unwrap());
    assert_eq!(buffer.to_vec(queue).unwrap(), [300; 64]);
}

fn take_trace(path: &std::path::Path) -> Vec<Value> {
    let trace: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    std::fs::remove_file(path).unwrap();
    let commands: Vec<_> = trace.iter().filter(|event| event["ph"] == "X").collect();
    let names: Vec<_> = commands
        .iter()
        .map(|event| event["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [vec!["fill"], vec!["add"; 300], vec!["read"]].concat()
    );
    assert!(commands[1..301].is_sorted_by_key(|event| event["ts"].as_f64().unwrap()));
    assert!(
        commands
            .iter()
            .any(|event| event["dur"].as_f64().unwrap() > 0.0)
    );
    trace
}

#[test]
fn a_timeline_has_every_command_and_the_queues_name() {
    isolated(
        |child| child,
        || {
            let path =
                std::env::temp_dir().join(format!("cl-timeline-{}.json", std::process::id()));
            let timeline = Timeline::start(&path).unwrap();
            assert!(Timeline::start(&path).is_err());
            let queue = Queue::builder(&cl_tests::context())
                .name("say \"hi\"\n")
                .build()
                .unwrap();
            work(&queue);
            timeline.finish().unwrap();
            work(&queue);
            assert!(
                take_trace(&path)
                    .iter()
                    .any(|event| event["args"]["name"] == "say \"hi\"\n")
            );
            assert_eq!(
                Timeline::start(path.join("below")).unwrap_err().kind(),
                ErrorKind::Io
            );
        },
    );
}

#[test]
fn the_variable_records_a_whole_run_and_prints_the_time_per_kernel() {
    if case().is_some() {
        return work(&cl_tests::queue());
    }
    let path = std::env::temp_dir().join(format!("cl-timeline-{}-run.json", std::process::id()));
    let output = rerun("run", |child| child.env("CL_TIMELINE", &path));
    take_trace(&path);
    assert!(
        output
            .lines()
            .any(|line| line.contains(" 300 ") && line.ends_with("  add")),
        "{output}"
    );
}

#[test]
fn a_timeline_that_starts_after_the_queue_says_why_it_is_empty() {
    if case().is_none() {
        let output = rerun("late", |child| child);
        return assert!(output.contains("only queues created while"), "{output}");
    }
    let path = std::env::temp_dir().join(format!("cl-timeline-{}.json", std::process::id()));
    let queue = cl_tests::queue();
    let timeline = Timeline::start(&path).unwrap();
    queue.marker().unwrap();
    timeline.finish().unwrap();
    std::fs::remove_file(path).unwrap();
}
