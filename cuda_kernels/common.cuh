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

// The pairs of slots that a cell can point at, rounded up to an even number.
constexpr int PAIRS = (CANDIDATES + 3) / 4 * 2;

// The volume holds a pair of 16-bit candidates in a word, and a cell's curve in whole slices.
constexpr int SLICE_PAIRS = SLICE / 2, CURVE_PAIRS = SLICES * SLICE_PAIRS;
static_assert(MAX_AGGREGATED_COST < NO_COST && NO_COST == 0xffff, "a cost fits a half");

static_assert(CANDIDATES <= KEY_SCALE, "a candidate fits below a key's cost");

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

struct Frame {
  int height, width, rows, columns, slots;
  int volume_pitch;  // words in a row of the volume, which holds whole tiles
  int cell_pitch;    // the plane of Cells has a MARGIN all round
  int strip_rows, strip_columns;

  INLINE Frame(int height, int width)
      : height(height), width(width), rows((height + 1) / 2), columns((width + 1) / 2),
        slots(2 * (columns + PAIRS + 1)),
        volume_pitch((columns + TILE - 1) / TILE * TILE * CURVE_PAIRS),
        cell_pitch(columns + 2 * MARGIN), strip_rows(u32(rows + STRIP_ROWS - 1) / STRIP_ROWS),
        strip_columns(u32(columns + STRIP_CELLS - 1) / STRIP_CELLS) {}

  // Descriptors also exist for VERTICAL_REACH rows above and below the frame. The right image
  // has one at every slot; the left image's follow, one for every cell.
  INLINE int right_descriptor(int row, int slot) const {
    return (row + VERTICAL_REACH) * slots + slot;
  }

  INLINE int left_descriptor(int row, int column) const {
    const int first = right_descriptor(rows + VERTICAL_REACH, 0);
    return first + (row + VERTICAL_REACH) * (slots / 2) + column;
  }

  INLINE int nearest_cell(int row, int column) const {
    return mad16(min(max(row, 0), rows - 1), columns, min(max(column, 0), columns - 1));
  }
};

struct __align__(16) Peak {
  u32 key;
  u16 second;  // the lower cost two candidates away; any lower one further off is a dip
  u16 rival;   // the lowest sub-pixel floor of the dips that are not next to the winner
  u16 below, above;
};

#define CUE_LEVEL(cue, value) (mad16(min(int(value), FULL_##cue), 0xffff / FULL_##cue) >> CUE_SHIFT)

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
