// Launches scale.comp through ROCm, on RDNA2. It has not been run on a GPU.
//
//   glslc scale.comp -o scale.spv
//   shoal compile scale.spv --target gfx1030 --emit hsaco -o .
//   cc -D__HIP_PLATFORM_AMD__ launch.c -lamdhip64 -o launch
//   ./launch scale.hsaco
#include <hip/hip_runtime_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORKGROUP = 64, WORKGROUPS = 4, COUNT = WORKGROUP * WORKGROUPS };

// The kernel's one argument. docs/amd.md gives its layout, and that of descriptors.
struct RootTable {
    float push_constants[64];
    uint64_t sets[32];
    uint32_t workgroups[3];
    uint32_t for_graphics[165];
};
_Static_assert(sizeof(struct RootTable) == 1184, "the size that the code object declares");

static void require(hipError_t status, const char *step) {
    if (status != hipSuccess) {
        fprintf(stderr, "cannot %s: %s\n", step, hipGetErrorString(status));
        exit(1);
    }
}

static void *upload(const void *bytes, size_t size) {
    void *copy;
    require(hipMalloc(&copy, size), "allocate");
    require(hipMemcpy(copy, bytes, size, hipMemcpyHostToDevice), "upload");
    return copy;
}

int main(int count, char **arguments) {
    if (count != 2) {
        fprintf(stderr, "usage: launch scale.hsaco\n");
        return 2;
    }
    hipModule_t module;
    hipFunction_t kernel;
    require(hipModuleLoad(&module, arguments[1]), "load the code object");
    require(hipModuleGetFunction(&kernel, module, "main"), "find the kernel");

    float numbers[COUNT];
    for (int index = 0; index < COUNT; index++) {
        numbers[index] = index;
    }
    void *data = upload(numbers, sizeof numbers);
    uint64_t address = (uintptr_t)data;
    // The last word is RDNA2's. It is 0x30016fac on RDNA3, and 0x27fac on Vega.
    uint32_t descriptor[4] = {(uint32_t)address, (uint32_t)(address >> 32), sizeof numbers, 0x31016fac};
    struct RootTable root = {
        .push_constants = {2.5f},
        .sets = {(uintptr_t)upload(descriptor, sizeof descriptor)},
        .workgroups = {WORKGROUPS, 1, 1},
    };
    size_t size = sizeof root;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &root, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    require(hipModuleLaunchKernel(kernel, WORKGROUPS, 1, 1, WORKGROUP, 1, 1, 0, NULL, NULL, extra), "launch");
    require(hipMemcpy(numbers, data, sizeof numbers, hipMemcpyDeviceToHost), "download");

    for (int index = 0; index < COUNT; index++) {
        if (numbers[index] != 2.5f * index) {
            fprintf(stderr, "number %d is %g\n", index, numbers[index]);
            return 1;
        }
    }
    printf("%d numbers are right\n", COUNT);
    return 0;
}
