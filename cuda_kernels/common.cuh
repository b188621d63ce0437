// Types and helpers of all stages. Upper-case names come from the Python side, which defines
// them ahead of this file; backends/constants.py also explains cells, candidates and slots.

#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define INLINE __device__ __forceinline__

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

constexpr u32 ALL_LANES = 0xffffffffu;

// The gradient of a slot that lies off the image.
constexpr int OFF_IMAGE = 0x7fff;

enum Half { LOW, HIGH };

__device__ constexpr u32 in_both_halves(u32 value) { return value << 16 | value; }

template <Half HALF>
INLINE u32 half_of(u32 word) {
  return HALF == HIGH ? word >> 16 : word & 0xffff;
}

// The same half of two words, side by side.
template <Half HALF = LOW>
INLINE u32 pack_halves(u32 low, u32 high) {
  return __byte_perm(low, high, HALF == HIGH ? 0x7632 : 0x5410);
}

// The lowest byte of each.
INLINE u32 pack_bytes(u32 one, u32 two, u32 three, u32 four) {
  return __byte_perm(__byte_perm(one, two, 0x40), __byte_perm(three, four, 0x40), 0x5410);
}

// Four features, which must not be negative. Larger ones saturate.
INLINE u32 group_of(int one, int two, int three, int four) {
  return pack_bytes(min(one, MAX_ACTIVATION), min(two, MAX_ACTIVATION), min(three, MAX_ACTIVATION),
                    min(four, MAX_ACTIVATION));
}

// A 16-bit half of a, times one of b, plus c. Pascal has no 32-bit multiplier: this is one of
// its instructions, where NVRTC 10.2 mostly makes three of the same product in C++.
template <Half A = LOW, Half B = LOW>
INLINE u32 mad16(u32 a, u32 b, u32 c = 0) {
#if defined(__CUDA_ARCH__)
  u16 of_a[2], of_b[2];
  asm("mov.b32 {%0, %1}, %2;" : "=h"(of_a[LOW]), "=h"(of_a[HIGH]) : "r"(a));
  asm("mov.b32 {%0, %1}, %2;" : "=h"(of_b[LOW]), "=h"(of_b[HIGH]) : "r"(b));
  asm("mad.wide.u16 %0, %1, %2, %0;" : "+r"(c) : "h"(of_a[A]), "h"(of_b[B]));
  return c;
#else
  return half_of<A>(a) * half_of<B>(b) + c;
#endif
}

// Up to Pascal, the "video" instructions do two operations in one. Later GPUs only emulate them.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define UP_TO_PASCAL
#endif

INLINE int capped_sum(int a, int b, int cap) {
#if defined(UP_TO_PASCAL)
  asm("vadd.s32.s32.s32.min %0, %1, %2, %0;" : "+r"(cap) : "r"(a), "r"(b));
  return cap;
#else
  return min(a + b, cap);
#endif
}

// From a to a signed 16-bit half of b.
template <Half B>
INLINE int capped_distance(int a, u32 b, int cap) {
#if defined(UP_TO_PASCAL)
  if (B == HIGH) asm("vabsdiff.s32.s32.s32.min %0, %1, %2.h1, %0;" : "+r"(cap) : "r"(a), "r"(b));
  else asm("vabsdiff.s32.s32.s32.min %0, %1, %2.h0, %0;" : "+r"(cap) : "r"(a), "r"(b));
  return cap;
#else
  return min(int(__sad(a, short(half_of<B>(b)), 0)), cap);
#endif
}

// The bits of `set` where the mask has ones, and those of `clear` elsewhere.
INLINE u32 select_bits(u32 mask, u32 set, u32 clear) {
#if defined(__CUDA_ARCH__)
  asm("lop3.b32 %0, %0, %1, %2, 0xca;" : "+r"(mask) : "r"(set), "r"(clear));
  return mask;
#else
  return (mask & set) | (~mask & clear);
#endif
}

// Steps a pointer by a distance that is already in bytes, which saves a 64-bit shift.
template <typename T>
INLINE T* bytes_on(T* pointer, u32 bytes) {
  return (T*)((char*)pointer + bytes);
}

// Of one cell at one disparity: the Hamming distance of the census, and the gradients' difference.
INLINE int match_cost(u64 word, int gradient, u64 other_word, int other_gradient) {
  const int step = min(int(__sad(gradient, other_gradient, 0)), MAX_GRADIENT_COST);
  return mad16(min(__popcll(word ^ other_word), MAX_BITS), COST_PER_BIT, step);
}

INLINE int rounded_shift(int value, int bits) { return (value + (1 << (bits - 1))) >> bits; }

INLINE u32 warp_sum(u32 value) {
#pragma unroll
  for (int distance = 16; distance; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

// Each operation is rounded on its own, so that the floats equal the CPU's.
INLINE float to_disparity(int steps, int min_disparity) {
  return __fadd_rn(__fmul_rn(float(steps), 1.0f / PIXEL_STEPS), float(min_disparity));
}

INLINE float to_depth(float disparity, float focal_baseline, float cx_offset) {
  return __fdiv_rn(focal_baseline, __fadd_rn(disparity, -cx_offset));
}
