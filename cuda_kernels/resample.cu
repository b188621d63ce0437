// Rectification and row correction in one bilinear resampling, and the limits of the view.

// One coordinate of the sources down a column of a mesh's square.
struct Source {
  int exact, step, last;

  INLINE Source(const int* __restrict__ nodes, int pitch, int across, int size) {
    const int top = nodes[0] * MESH_STEP + (nodes[1] - nodes[0]) * across;
    const int bottom = nodes[pitch] * MESH_STEP + (nodes[pitch + 1] - nodes[pitch]) * across;
    exact = top * MESH_STEP, step = bottom - top, last = (size - 1) * SOURCE_STEPS - 1;
  }

  // In 1/SOURCE_STEPS px, and far enough inside the image to have a next pixel.
  INLINE int at(int down) const { return min(max((exact + down * step) >> SOURCE_SHIFT, 0), last); }
};

INLINE int blend(int first, int second, int weight) {
  return first * SOURCE_STEPS + short(second - first) * short(weight);
}

// A thread walks down one column of a mesh's square; blockIdx.z is the image.
KERNEL(RESAMPLE_THREADS)
resample(const u8* __restrict__ images, const int* __restrict__ mesh, u8* __restrict__ resampled,
         int height, int width, int first_side) {
  const int side = blockIdx.z, x = blockIdx.x * RESAMPLE_THREADS + threadIdx.x;
  const int top = blockIdx.y * MESH_STEP;
  if (x >= width) return;
  const u8* const image = images + side * height * width;

  int pixels[MESH_STEP];
  if (side < first_side) {
#pragma unroll
    for (int i = 0; i < MESH_STEP; ++i) pixels[i] = image[min(top + i, height - 1) * width + x];
  } else {
    const int pitch = (width + MESH_STEP - 1) / MESH_STEP + 1;
    const int plane = ((height + MESH_STEP - 1) / MESH_STEP + 1) * pitch;
    const int* const nodes = mesh + 2 * side * plane + blockIdx.y * pitch + x / MESH_STEP;
    const Source across(nodes, pitch, x % MESH_STEP, width);
    const Source down(nodes + plane, pitch, x % MESH_STEP, height);
#pragma unroll
    for (int i = 0; i < MESH_STEP; ++i) {
      const u32 u = across.at(i), v = down.at(i);
      const u8* const upper = image + (u32(u16(v / SOURCE_STEPS)) * u16(width) + u / SOURCE_STEPS);
      const u8* const lower = upper + width;
      // The CPU drops two bits between the blends, to stay within 16.
      const int above = blend(upper[0], upper[1], u % SOURCE_STEPS) >> 2;
      const int below = blend(lower[0], lower[1], u % SOURCE_STEPS) >> 2;
      pixels[i] = (blend(above, below, v % SOURCE_STEPS) + 128) >> 8;
    }
  }
  u8* out = resampled + (side * height + top) * width + x;
#pragma unroll
  for (int i = 0; i < MESH_STEP; ++i, out += width)
    if (top + i < height) *out = pixels[i];
}

// The cells of a row that each image has in view.
struct __align__(16) Spans {
  int left_first, left_stop, right_first, right_stop;
};

// Takes the answer from each cell that lies, or whose match lies, outside the view. One thread a cell.
KERNEL(TILE_THREADS)
confine(const Spans* __restrict__ spans, Grade* grades, u32* tallies, int height, int width,
        int min_disparity) {
  const Frame frame(height, width);
  const int row = blockIdx.y * TILE_ROWS + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  if (row >= frame.rows || column >= frame.columns) return;
  const Spans span = spans[row];
  Grade& grade = grades[row * frame.columns + column];
  const int right_x = 2 * column - min_disparity - int(grade.disparity) / CELL_STEPS;
  const int match = min(max(right_x >> 1, 0), frame.columns - 1);
  if (column >= span.left_first && column < span.left_stop && match >= span.right_first &&
      match < span.right_stop)
    return;
  const u32 rank = grade.rank;
  grade.rank = rank % DITHERS, grade.confidence = 0;
  atomicAdd(tallies + TALLY_HISTOGRAM + rank, ~0u);
  atomicAdd(tallies + TALLY_HISTOGRAM + rank % DITHERS, 1u);
}
