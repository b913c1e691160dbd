// The kernels of opencl_test.cpp.
kernel void store(int index, global int* out, WC_CHECKS(out)) { WC_AT(out, index) = 1; }

kernel void reverse(constant int* weights, local int* scratch, global int* restrict out,
                    WC_CHECKS(weights, scratch, out)) {
  const size_t i = get_local_id(0);
  const int weight = WC_AT(weights, i);
  WC_AT(scratch, i) = weight + i;
  barrier(CLK_LOCAL_MEM_FENCE);
  WC_AT(out, i) = WC_AT(scratch, get_local_size(0) - 1 - i);
}

kernel void find_end(global const int* text, global int* length, WC_CHECKS(text)) {
  while (WC_AT(text, *length) != -1 && !WC_FAILED()) ++*length;
}

#define EXPECT_ABOVE(value, limit) WC_EXPECT(value > limit)

kernel void spell(global const int* three, global int* null, WC_CHECKS()) {
  WC_EXPECT(null != 0);
  WC_EXPECT(&null[0] != (global void*)0);
  WC_EXPECT(*three << 1 /* > */ < 1, "a > b, {}", '<');
  WC_EXPECT((three[0 > 1] & 1) == 0);
  WC_EXPECT(*three & 2 == 2 ^ 1);
  WC_EXPECT(*three > 4 ? 1 : 0);
  EXPECT_ABOVE(*three, 4);
  WC_EXPECT_THAT(*three, >=, 5);
}

kernel void checks_first(WC_CHECKS(), global int* out) {}
kernel void lists_a_stranger(global int* out, WC_CHECKS(other)) {}
kernel void lists_a_number(int n, WC_CHECKS(n)) {}

kernel void number(global int* out, WC_CHECKS(out)) {
  const size_t i = get_global_id(0) - get_global_offset(0);
  if (i < WC_SIZE(out)) WC_AT(out, i) = i;
}

kernel void number_without_offset(global int* out, WC_CHECKS(out)) {
  const size_t i = get_global_id(0);
  if (i < WC_SIZE(out)) WC_AT(out, i) = i;
}

kernel void number_by_local_size(global int* out, WC_CHECKS(out)) {
  const size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (i < WC_SIZE(out)) WC_AT(out, i) = i;
}
