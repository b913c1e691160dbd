// What kernels.h means in OpenCL C.
#define KERNEL(name) kernel void name(global const int* in, global int* out, int n, WC_CHECKS(in, out))
#define HELPER(name) int name(global const int* in, int i, WC_HELPER_CHECKS(in))
#define CALL(name, i) name(in, i, WC_PASS(in))
#define AT WC_AT
#define TILE(name) local int name[4][8]
#define TILE_AT WC_ARRAY_AT
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_X ((int)get_global_id(0))
#define GLOBAL_Y ((int)get_global_id(1))
#define LOCAL_X ((int)get_local_id(0))
