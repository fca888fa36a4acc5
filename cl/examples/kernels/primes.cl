// Adds the number of primes from `first` on, one candidate for each work-item, to `count`.
kernel void count_primes(uint first, volatile global uint *count) {
    uint n = first + get_global_id(0);
    for (uint divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0)
            return;
    if (n >= 2)
        atomic_inc(count);
}
