kernel void gather(global const float* table, global const int* rows, global float* out,
                   WC_CHECKS(table, rows, out)) {
  const size_t i = get_global_id(0);
  WC_ASSERT(WC_AT(rows, i) >= 0, "entry {} is negative", i);
  WC_AT(out, i) = WC_AT(table, 3 * WC_AT(rows, i));
}
