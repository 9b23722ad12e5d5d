// The example's kernels, one thread for each pixel. They use integers only, so the CPU
// (filters.go) can match them bit for bit. After a change, run go generate.

using u8 = unsigned char;
using u16 = unsigned short;

#define KERNEL extern "C" __global__ void
#define PIXEL                                      \
    int x = blockIdx.x * blockDim.x + threadIdx.x; \
    int y = blockIdx.y;                            \
    int i = y * w + x;                             \
    if (x >= w) return

// at repeats the border outside the image.
template <typename T> __device__ int at(const T *image, int w, int h, int x, int y) {
    return image[min(max(y, 0), h - 1) * w + min(max(x, 0), w - 1)];
}

#define NEAR(dx, dy) at(src, w, h, x + (dx), y + (dy))

KERNEL desaturate(int w, int h, u8 *dst, const u8 *src) {
    PIXEL;
    dst[i] = (77 * src[3 * i] + 150 * src[3 * i + 1] + 29 * src[3 * i + 2]) >> 8;
}

KERNEL sharpen(int w, int h, u8 *dst, const u8 *src) {
    PIXEL;
    dst[i] = min(max(5 * NEAR(0, 0) - NEAR(-1, 0) - NEAR(1, 0) - NEAR(0, -1) - NEAR(0, 1), 0), 255);
}

KERNEL blurRows(int w, int h, u16 *dst, const u8 *src) {
    PIXEL;
    dst[i] = NEAR(-1, 0) + 2 * NEAR(0, 0) + NEAR(1, 0);
}

KERNEL blurColumns(int w, int h, u8 *dst, const u16 *src) {
    PIXEL;
    dst[i] = (NEAR(0, -1) + 2 * NEAR(0, 0) + NEAR(0, 1)) >> 4;
}

KERNEL sobel(int w, int h, u8 *dst, const u8 *src) {
    PIXEL;
    int across = NEAR(1, -1) + 2 * NEAR(1, 0) + NEAR(1, 1) - NEAR(-1, -1) - 2 * NEAR(-1, 0) - NEAR(-1, 1);
    int down = NEAR(-1, 1) + 2 * NEAR(0, 1) + NEAR(1, 1) - NEAR(-1, -1) - 2 * NEAR(0, -1) - NEAR(1, -1);
    dst[i] = min(abs(across) + abs(down), 255);
}

// dst may be src.
KERNEL ink(int w, int h, u8 *dst, const u8 *src, const u8 *edges) {
    PIXEL;
    dst[i] = src[i] * (255 - edges[i]) / 255;
}

KERNEL count(int w, int h, unsigned *dst, const u8 *src) {
    PIXEL;
    atomicAdd(&dst[src[i]], 1);
}
