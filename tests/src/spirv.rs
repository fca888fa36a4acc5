//! A SPIR-V module, assembled here so that no test needs a compiler for it.

/// The kernel `result`:
/// `*out = enabled ? value : 0`, where the bool `enabled` has id 2 and the int `value` has id 7.
pub fn module() -> Vec<u32> {
    let [function, void, int, boolean, pointer, signature] = [1, 2, 3, 4, 5, 6];
    let [value, enabled, zero, out, label, chosen, bound] = [7, 8, 9, 10, 11, 12, 13];
    let name = [u32::from_le_bytes(*b"resu"), u32::from_le_bytes(*b"lt\0\0")];
    let instructions: &[(u32, &[u32])] = &[
        (17, &[4]),                                  // Capability Addresses
        (17, &[6]),                                  // Capability Kernel
        (14, &[2, 2]),                               // MemoryModel Physical64 OpenCL
        (15, &[6, function, name[0], name[1]]),      // EntryPoint Kernel
        (3, &[3, 102_000]),                          // Source OpenCL_C 1.2
        (71, &[value, 1, 7]),                        // Decorate SpecId
        (71, &[enabled, 1, 2]),                      // Decorate SpecId
        (19, &[void]),                               // TypeVoid
        (21, &[int, 32, 0]),                         // TypeInt
        (20, &[boolean]),                            // TypeBool
        (32, &[pointer, 5, int]),                    // TypePointer CrossWorkgroup
        (33, &[signature, void, pointer]),           // TypeFunction
        (50, &[int, value, 5]),                      // SpecConstant
        (48, &[boolean, enabled]),                   // SpecConstantTrue
        (43, &[int, zero, 0]),                       // Constant
        (54, &[void, function, 0, signature]),       // Function
        (55, &[pointer, out]),                       // FunctionParameter
        (248, &[label]),                             // Label
        (169, &[int, chosen, enabled, value, zero]), // Select
        (62, &[out, chosen]),                        // Store
        (253, &[]),                                  // Return
        (56, &[]),                                   // FunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(*operands);
    }
    words
}
