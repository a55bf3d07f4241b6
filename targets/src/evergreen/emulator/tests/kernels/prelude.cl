#define LANE __builtin_r600_read_tidig_x()
#define ID (__builtin_r600_read_tgid_x() * 96 + LANE)
#define KERNEL kernel void test(global uint *out, global const uint *in, uint seed, local uint *tile)
#define FLOAT(bits) __builtin_astype(bits, float)
#define BITS(number) __builtin_astype(number, uint)
typedef unsigned int uint;
typedef uint uint4 __attribute__((ext_vector_type(4)));
void barrier(void) __asm("llvm.r600.group.barrier");
