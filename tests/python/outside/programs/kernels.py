"""Launches PTX through the driver API, so that these tests need no framework."""

import ctypes

PTX = b""".version 8.0
.target sm_80
.address_size 64
.visible .entry fill(.param .u64 out) {
  .reg .b32 %t; .reg .b64 %p;
  ld.param.u64 %p, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %p, %t, 4, %p; st.global.u32 [%p], %t; ret;
}
.visible .entry fail(.param .u64 out) { trap; }
.visible .entry strange(.param .u64 out) { no.such.instruction; ret; }
"""


def launch(name, threads=8):
    """The kernel is given eight elements. Returns the status of the wait for it."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuModuleLoadData(ctypes.byref(module), PTX)
    cuda.cuModuleGetFunction(ctypes.byref(kernel), module, name.encode())
    cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(32))
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    cuda.cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, None, arguments, None)
    return cuda.cuCtxSynchronize()
