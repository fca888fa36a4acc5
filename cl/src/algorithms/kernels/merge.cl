// A stable merge sort by `less`. Each work-item writes pieces of `piece` elements, a power of four.
//
// Whatever `less` answers, every element is moved exactly once in each pass.

typedef element_type Element;

#define FOR_PIECES \
    for (Index first = (get_group_id(0) * GROUP + get_local_id(0)) * piece; first < in->len; \
         first += get_num_groups(0) * GROUP * piece)

INLINE void merge_runs(private Input *in, global const Element *from, global Element *to,
                       Index left, Index left_end, Index right, Index right_end) {
    while (left < left_end && right < right_end) {
        uint is_right = less(from[right], from[left]);
        *to++ = from[is_right ? right : left];
        left += !is_right;
        right += is_right;
    }
    while (left < left_end) *to++ = from[left++];
    while (right < right_end) *to++ = from[right++];
}

KERNEL sort_pieces(MEMORY(data), MEMORY(spare), ulong piece, INPUT) {
    BEGIN;
    FOR_PIECES {
        global Element *from = AT(Element, data), *to = AT(Element, spare);
        Index end = min(first + (Index)piece, in->len);
        for (Index width = 1; width < piece; width *= 2) {
            for (Index left = first; left < end; left += 2 * width) {
                Index right = min(left + width, end);
                merge_runs(in, from, to + left, left, right, right, min(right + width, end));
            }
            global Element *last = from;
            from = to;
            to = last;
        }
    }
    END;
}

// Merges pairs of sorted runs of `width` elements.
KERNEL merge_pieces(MEMORY(from), MEMORY(to), ulong piece, ulong width, INPUT) {
    BEGIN;
    global const Element *from = AT(Element, from);
    FOR_PIECES {
        Index left = first & ~(2 * width - 1), left_end = min(left + (Index)width, in->len);
        Index right = left_end, right_end = min(right + (Index)width, in->len), out = left;
        // The output is halved until it is the piece. Each cut is sought inside the last, so no two can cross.
        for (Index size = width; size >= piece; size /= 2) {
            if (size >= left_end - left + right_end - right) continue;
            Index low = sub_sat(size, right_end - right), high = min(size, left_end - left);
            while (low < high) {
                Index taken = (low + high) / 2;
                if (less(from[right + size - 1 - taken], from[left + taken])) high = taken;
                else low = taken + 1;
            }
            if (first < out + size) {
                left_end = left + low;
                right_end = right + size - low;
            } else {
                left += low;
                right += size - low;
                out += size;
            }
        }
        merge_runs(in, from, AT(Element, to) + out, left, left_end, right, right_end);
    }
    END;
}
