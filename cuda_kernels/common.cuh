// Types and helpers of all stages. Upper-case names come from the Python side, which defines
// them ahead of this file; backends/constants.py also explains cells, candidates and slots.

#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define INLINE __device__ __forceinline__

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 ALL_LANES = 0xffffffffu;

// The volume holds two 16-bit candidates in a word, and an even number of words for a cell.
constexpr int PAIRS = (CANDIDATES + 3) / 4 * 2;

// A key is cost << 8 | candidate, so that ties break alike in any order of reduction.
constexpr u32 NO_KEY = 0xffffffffu;

// The gradient of a slot that lies off the image.
constexpr int OFF_IMAGE = 0x7fff;

struct Frame {
  int height, width, rows, columns, slots;
  int volume_pitch;  // words in a row of the volume, which holds whole tiles
  int cell_pitch;    // the plane of Cells has a MARGIN all round

  INLINE Frame(int height, int width)
      : height(height), width(width), rows((height + 1) / 2), columns((width + 1) / 2),
        slots(2 * (columns + PAIRS + 1)), volume_pitch((columns + TILE - 1) / TILE * TILE * PAIRS),
        cell_pitch(columns + 2 * MARGIN) {}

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
    return min(max(row, 0), rows - 1) * columns + min(max(column, 0), columns - 1);
  }
};

struct __align__(16) Peak {
  u32 key;
  u16 second, rival, below, above;
};

struct __align__(8) Cell {
  u32 disparity : 16, strength : 8, grey : 8;
  int residual : 8;
  u32 cost : 8, flags : 5, texture : 5, repetition : 6;
};

struct __align__(8) Grade {
  u32 disparity : 16, rank : 16;
  u32 grey : 16, confidence : 16;
};

// One 64-bit load, where the compiler would fetch each field on its own.
template <typename Record>
INLINE Record fetch(const Record* __restrict__ records, int index) {
  union {
    u64 bits;
    Record record;
  } both = {__ldg(reinterpret_cast<const u64*>(records) + index)};
  return both.record;
}

enum Half { LOW, HIGH };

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
  return u32(u16(A == HIGH ? a >> 16 : a)) * u16(B == HIGH ? b >> 16 : b) + c;
#endif
}

// Steps a pointer by a distance that is already in bytes, which saves a 64-bit shift.
template <typename T>
INLINE T* bytes_on(T* pointer, u32 bytes) {
  return (T*)((char*)pointer + bytes);
}

#define CUE_LEVEL(cue, value) (mad16(min(int(value), FULL_##cue), 0xffff / FULL_##cue) >> 11)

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
