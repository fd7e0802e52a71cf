// Whether this processor runs the library. An emulator's /proc/cpuinfo would describe its host.

#include <cpuid.h>
#include <stdbool.h>

enum {
#if defined(__AVX512VNNI__)
    NEEDS_AVX512 = true, NEEDS_AVX_VNNI = false
#elif defined(__AVXVNNI__)
    NEEDS_AVX512 = false, NEEDS_AVX_VNNI = true
#else
    NEEDS_AVX512 = false, NEEDS_AVX_VNNI = false
#endif
};

// Unlike the rest of the library, this must run on any x86-64.
__attribute__((target("no-avx"))) bool ghostfill_is_supported(void) {
    unsigned features = 0, unused;
    // Older compilers have no name for AVX-VNNI.
    bool has_avx_vnni = __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) && features & 16;
    bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")
                      && __builtin_cpu_supports("avx512vnni");
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
           && (has_avx512 || !NEEDS_AVX512) && (has_avx_vnni || !NEEDS_AVX_VNNI);
}
