/* What each call allocates or frees, for the channel mem. */
#include "cuda_layer.h"

#include <driver_types.h>
#include <stdio.h>

/* One word of CUPTI's parameter struct. In the calls handled here each
 * parameter takes one word, except that a cudaExtent takes three. */
union parameter {
    size_t size;
    unsigned number;
    const uintptr_t *made;
    const size_t *pitch;
    const struct cudaPitchedPtr *pitched;
    const struct cudaChannelFormatDesc *channels;
    const CUDA_ARRAY_DESCRIPTOR *array;
    const CUDA_ARRAY3D_DESCRIPTOR *array_3d;
    const CUmemAllocationProp *properties;
};

static size_t at_least_1(size_t n) { return n ? n : 1; }

/* CUDA does not tell how much it pads an array, so this is the size of its elements. */
static size_t array_bytes(size_t element, size_t width, size_t height, size_t depth, unsigned levels, unsigned flags) {
    size_t total = 0, layered = flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP); /* the runtime has the same bits */
    if (flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        return 0; /* its memory comes from cuMemCreate */
    for (unsigned level = 0; level < at_least_1(levels) && (level == 0 || (width | height | (layered ? 0 : depth)) >> level); level++)
        total += element * at_least_1(width >> level) * at_least_1(height >> level) * at_least_1(layered ? depth : depth >> level);
    return total;
}

static size_t runtime_element(const struct cudaChannelFormatDesc *d) { return at_least_1((size_t)(d->x + d->y + d->z + d->w) / 8); }

static size_t driver_element(CUarray_format format, unsigned channels) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT32: case CU_AD_FORMAT_SIGNED_INT32: case CU_AD_FORMAT_FLOAT:
        return 4 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT16: case CU_AD_FORMAT_SIGNED_INT16: case CU_AD_FORMAT_HALF:
        return 2 * channels;
    default:
        return channels;
    }
}

static size_t driver_array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *d, unsigned levels) {
    return array_bytes(driver_element(d->Format, d->NumChannels), d->Width, d->Height, d->Depth, levels, d->Flags);
}

/* Returns 0 for a call that takes no memory from the current context. */
static size_t context_bytes(const char *call, const union parameter *p) {
    if (IS_ANY(call, "cudaMalloc", "cuMemAlloc"))
        return p[1].size;
    if (IS_ANY(call, "cudaMallocPitch", "cuMemAllocPitch"))
        return *p[1].pitch * p[3].size;
    if (is(call, "cudaMalloc3D"))
        return p[0].pitched->pitch * p[2].size * p[3].size;
    if (is(call, "cudaMallocArray"))
        return array_bytes(runtime_element(p[1].channels), p[2].size, p[3].size, 0, 1, p[4].number);
    if (is(call, "cudaMalloc3DArray"))
        return array_bytes(runtime_element(p[1].channels), p[2].size, p[3].size, p[4].size, 1, p[5].number);
    if (is(call, "cudaMallocMipmappedArray")) /* levels and flags share a word */
        return array_bytes(runtime_element(p[1].channels), p[2].size, p[3].size, p[4].size, p[5].number, (unsigned)(p[5].size >> 32));
    if (is(call, "cuArrayCreate"))
        return array_bytes(driver_element(p[1].array->Format, p[1].array->NumChannels), p[1].array->Width, p[1].array->Height, 0, 1, 0);
    if (is(call, "cuArray3DCreate"))
        return driver_array_bytes(p[1].array_3d, 1);
    if (is(call, "cuMipmappedArrayCreate"))
        return driver_array_bytes(p[1].array_3d, p[2].number);
    return 0;
}

static void made_on(int device, const union parameter *p, size_t bytes, CUcontext owner) {
    char space[24];
    snprintf(space, sizeof space, device < 0 ? "device" : "device %d", device);
    hl_block_made(caller(), (struct allocation){space, *p[0].made, bytes, .owner = (uintptr_t)owner});
}

void hl_cuda_follow_memory(const CUpti_CallbackData *data) {
    const char *call = data->functionName;
    const union parameter *p = data->functionParams;
    size_t bytes;
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (IS_ANY(call, "cudaFree", "cudaFreeHost", "cudaFreeAsync", "cudaFreeArray", "cudaFreeMipmappedArray", "cuMemFree", "cuMemFreeHost",
                   "cuMemFreeAsync", "cuArrayDestroy", "cuMipmappedArrayDestroy", "cuMemRelease"))
            hl_block_released(caller(), p[0].size);
    } else if ((bytes = context_bytes(call, p))) {
        made_on(hl_cuda_device_of(data->context), p, bytes, data->context);
    } else if (IS_ANY(call, "cudaMallocAsync", "cudaMallocFromPoolAsync", "cuMemAllocAsync", "cuMemAllocFromPoolAsync")) {
        made_on(hl_cuda_device_of(data->context), p, p[1].size, NULL); /* pool memory, like cuMemCreate's, outlives its context */
    } else if (is(call, "cuMemCreate") && p[2].properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE) {
        made_on(p[2].properties->location.id, p, p[1].size, NULL);
    } else if (is(call, "cuMemRetainAllocationHandle")) {
        hl_block_retained(*p[0].made);
    } else if (IS_ANY(call, "cudaMallocHost", "cudaHostAlloc", "cuMemAllocHost", "cuMemHostAlloc")) {
        hl_block_made(caller(), (struct allocation){"pinned", *p[0].made, p[1].size, .owner = (uintptr_t)data->context});
    } else if (IS_ANY(call, "cudaMallocManaged", "cuMemAllocManaged")) {
        hl_block_made(caller(), (struct allocation){"managed", *p[0].made, p[1].size, .owner = (uintptr_t)data->context});
    }
}
