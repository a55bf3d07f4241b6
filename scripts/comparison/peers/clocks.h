// The CPU time of this process.
#pragma once
#include <sys/resource.h>
#include <time.h>

// User and system time together, which is exact.
static double cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

// The kernel splits the two by sampling, so only a sum over many modules is right.
static double user_microseconds(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_utime.tv_sec * 1e6 + usage.ru_utime.tv_usec;
}
