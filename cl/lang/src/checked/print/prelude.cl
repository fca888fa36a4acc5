// What every checked kernel starts with.

#pragma clang diagnostic ignored "-Weverything"
#ifndef __cl_inline
#define __cl_inline __attribute__((always_inline))
#endif

// A work-item's first fault, which is set only if `count` is, and how many it has had. In registers the fault
// would be a chain of choices through every check, on which LLVM's vectoriser takes exponential time.
typedef struct { volatile ulong a, b, c; volatile uint site; uint count; } __cl_faults;

// After this many a work-item leaves its loops, as it may be scanning memory that reads as zero for ever.
#define __cl_too_many 65536

__cl_inline void __cl_fault(private __cl_faults *faults, uint site, ulong a, ulong b, ulong c) {
    if (faults->count == 0) {
        faults->site = site;
        faults->a = a;
        faults->b = b;
        faults->c = c;
    }
    faults->count += faults->count < __cl_too_many;
}

// A record is never cleared. The first work-item to put this launch's number in it fills in the rest, unless
// it has a fault that the host has yet to read.
__cl_inline void __cl_report(private __cl_faults *faults, global ulong *records, ulong4 ticket) {
    ulong first_unread = ticket.y, launch = ticket.z;
    global ulong *record = records + ticket.x * 10;
    if (faults->count != 0 && atomic_xchg((volatile global uint *)record, (uint)launch) != (uint)launch) {
        record[9] = launch;
        if (record[1] >= first_unread)
            return;
        record[1] = launch;
        record[2] = faults->site;
        record[3] = faults->a;
        record[4] = faults->b;
        record[5] = faults->c;
        record[6] = get_global_id(0);
        record[7] = get_global_id(1);
        record[8] = get_global_id(2);
    }
}

// A pointer: an allocation, a place that may be anywhere, which variable the allocation is, and the low
// bits of its address.
#define __cl_pointer(name, space) typedef struct { space uchar *base; ulong offset, length; uint origin, skew; } name;
__cl_pointer(__cl_global, global)
__cl_pointer(__cl_constant, constant)
__cl_pointer(__cl_local, local)
__cl_pointer(__cl_private, )

// Only integers are compared, so no address outside an allocation is ever formed.
__cl_inline int __cl_allows(ulong offset, ulong length, uint skew, ulong size, uint align) {
    ulong end = length < size ? 0 : length - size + 1;
    return (offset < end) & ((((uint)offset + skew) & (align - 1)) == 0);
}

// How many accesses fit that are `stride` apart, from `offset` on. No number is as large as 2^31.
__cl_inline uint __cl_room(uint offset, uint length, uint size, uint stride) {
    return length - offset < size ? 0 : (length - offset - size) / stride + 1;
}

// The same test as `__cl_allows` for a subscript that may be negative. One that is too low wraps past 2^31.
__cl_inline int __cl_reaches(int index, uint offset, uint length, uint size, uint stride) {
    return (uint)index + offset / stride < __cl_room(offset % stride, length, size, stride);
}

__cl_inline size_t __cl_local_id(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

typedef uint __attribute__((may_alias)) __cl_word;

// The work-group clears it together. `memory` is aligned for a `uint`.
__cl_inline void __cl_clear(local uchar *memory, size_t length) {
    size_t step = get_local_size(0) * get_local_size(1) * get_local_size(2);
    for (size_t i = __cl_local_id(); i < length / 4; i += step)
        ((local __cl_word *)memory)[i] = 0;
    for (size_t i = length / 4 * 4 + __cl_local_id(); i < length; i += step)
        memory[i] = 0;
}
