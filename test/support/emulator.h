// Runs CUDA kernels on the CPU. Each thread of a block is a fiber that runs until it meets a
// barrier, so a missing barrier shows as a wrong result in some order of the threads.
#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)
#define __shared__ static __attribute__((section("shared_memory")))
// Weak, as the network's kernels have no shared memory.
extern __attribute__((weak)) char __start_shared_memory[], __stop_shared_memory[];

struct alignas(8) uint2 {
  unsigned x, y;
};

struct Dim {
  unsigned x, y, z;
};
static Dim threadIdx, blockIdx;

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

namespace emulator {

struct Barrier {
  int arrived = 0, round = 0;
};

struct Fiber {
  jmp_buf context;
  bool done;
  unsigned offered;
  alignas(16) char stack[32768];
};

static std::vector<Fiber> fibers;
static std::vector<Barrier> warp_barriers;
static Barrier block_barrier;
static jmp_buf scheduler;
static std::function<void()> kernel;
static int current, threads;
static long progress;

// Unlike swapcontext, this makes no system call.
[[gnu::noinline]] static void switch_to(jmp_buf to, jmp_buf from) {
  if (!_setjmp(from)) _longjmp(to, 1);
}

static void serve() {
  for (;;) {
    switch_to(scheduler, fibers[current].context);
    kernel(), fibers[current].done = true, ++progress;
  }
}

static void start_fiber(Fiber& fiber) {
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&start, serve, 0);
  if (!_setjmp(scheduler)) setcontext(&start);
}

static void wait(Barrier& barrier, int expected) {
  const int round = barrier.round;
  ++progress;
  if (++barrier.arrived == expected) barrier = {0, round + 1};
  do switch_to(scheduler, fibers[current].context);
  while (barrier.round == round);
}

static void wait_for_warp() { wait(warp_barriers[current / 32], 32); }

// Every lane offers a value; `pick` sees the warp's fibers.
template <typename Pick>
unsigned exchange(unsigned value, Pick pick) {
  fibers[current].offered = value;
  wait_for_warp();
  const unsigned result = pick(&fibers[current / 32 * 32]);
  wait_for_warp();
  return result;
}

// Seed 0 is ascending, 1 is descending, and any other is a shuffle.
static std::vector<int> order(int count, int seed) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  if (seed == 1) std::reverse(indices.begin(), indices.end());
  if (seed > 1) std::shuffle(indices.begin(), indices.end(), std::mt19937(seed));
  return indices;
}

static Dim position(unsigned index, Dim size) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

// False if threads wait at a barrier that others never reach.
static bool run_block(Dim block, const std::vector<int>& turns, int seed) {
  std::memset(__start_shared_memory, 0x5a + 77 * seed, __stop_shared_memory - __start_shared_memory);
  block_barrier = {};
  warp_barriers.assign(threads / 32, {});
  for (int i = 0; i < threads; ++i) fibers[i].done = false;
  for (long before = -1; before != progress;) {
    before = progress;
    for (int thread : turns) {
      if (fibers[thread].done) continue;
      current = thread, threadIdx = position(thread, block);
      switch_to(fibers[thread].context, scheduler);
    }
  }
  return std::all_of(&fibers[0], &fibers[0] + threads, [](Fiber& fiber) { return fiber.done; });
}

template <typename... Parameters, size_t... I>
void call(void (*function)(Parameters...), void** arguments, std::index_sequence<I...>) {
  function(*static_cast<Parameters*>(arguments[I])...);
}

template <typename T>
constexpr char code = std::is_pointer_v<T> ? 'P' : std::is_same_v<T, float> ? 'f'
                      : std::is_same_v<T, int> ? 'i' : std::is_same_v<T, long long> ? 'l' : '?';

// Returns what went wrong, or nothing.
template <typename... Parameters>
const char* launch(void (*function)(Parameters...), const Dim* shape, const char* types,
                   void** arguments, int seed) {
  if (std::string{code<Parameters>...} != types) return "arguments do not fit the parameters";
  const Dim grid = shape[0], block = shape[1];
  threads = block.x * block.y * block.z;
  if (fibers.empty()) {
    fibers.resize(1024);
    for (current = 0; current < 1024; ++current) start_fiber(fibers[current]);
  }
  kernel = [&] { call(function, arguments, std::index_sequence_for<Parameters...>()); };
  const std::vector<int> turns = order(threads, seed);
  for (int index : order(grid.x * grid.y * grid.z, seed)) {
    blockIdx = position(index, grid);
    if (!run_block(block, turns, seed)) return fibers.clear(), "deadlock at a barrier";
  }
  return nullptr;
}

}  // namespace emulator

#define EXPORT(name)                                                                             \
  extern "C" const char* launch_##name(const Dim* shape, const char* types, void** arguments,    \
                                       int seed) {                                               \
    return emulator::launch(name, shape, types, arguments, seed);                                \
  }

using std::abs;
using std::max;
using std::min;

inline void __syncthreads() { emulator::wait(emulator::block_barrier, emulator::threads); }
inline void __syncwarp() { emulator::wait_for_warp(); }
inline void __threadfence_block() {}  // fibers see every write at once

inline unsigned __shfl_sync(unsigned, unsigned value, int lane) {
  return emulator::exchange(value, [=](emulator::Fiber* warp) { return warp[lane % 32].offered; });
}

inline unsigned __shfl_xor_sync(unsigned mask, unsigned value, int distance) {
  return __shfl_sync(mask, value, emulator::current % 32 ^ distance);
}

inline unsigned __ballot_sync(unsigned, bool vote) {
  return emulator::exchange(vote, [](emulator::Fiber* warp) {
    unsigned votes = 0;
    for (int lane = 0; lane < 32; ++lane) votes |= warp[lane].offered << lane;
    return votes;
  });
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = static_cast<unsigned long long>(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

inline float __int_as_float(int bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline int __float_as_int(float value) {
  int bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

// For positive results that a double holds exactly.
inline float __fmaf_rz(float a, float b, float c) {
  const double exact = double(a) * b + c;
  const float nearest = exact;
  return nearest > exact ? __int_as_float(__float_as_int(nearest) - 1) : nearest;
}

inline float __saturatef(float value) { return min(max(value, 0.0f), 1.0f); }

template <typename T>
T __ldg(const T* address) { return *address; }
inline void atomicAdd(unsigned* address, unsigned value) { *address += value; }
inline void atomicAdd(unsigned long long* address, unsigned long long value) { *address += value; }
inline void atomicOr(unsigned* address, unsigned value) { *address |= value; }
inline void atomicMin(unsigned* address, unsigned value) { *address = min(*address, value); }
inline void atomicMin(int* address, int value) { *address = min(*address, value); }
inline unsigned __sad(int a, int b, unsigned sum) { return abs(a - b) + sum; }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
