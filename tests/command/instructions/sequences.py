"""Probes of several instructions. Most ask whether ptxas fuses a multiply with an add."""
from operands import register_of

# %a to %d hold operands, and R is a result.
CONTRACTIONS = {
    "add": "mul.T %p, %a, %b; add.T R, %p, %c;",
    "add_to": "mul.T %p, %a, %b; add.T R, %c, %p;",
    "sub": "mul.T %p, %a, %b; sub.T R, %p, %c;",
    "sub_from": "mul.T %p, %a, %b; sub.T R, %c, %p;",
    "rounded_mul": "mul.rn.T %p, %a, %b; add.T R, %p, %c;",
    "rounded_add": "mul.T %p, %a, %b; add.rn.T R, %p, %c;",
    "two_products": "mul.T %p, %a, %b; mul.T %q, %c, %d; add.T R, %p, %q;",
    "two_products_swapped": "mul.T %p, %a, %b; mul.T %q, %c, %d; add.T R, %q, %p;",
    "difference_of_products": "mul.T %p, %a, %b; mul.T %q, %c, %d; sub.T R, %p, %q;",
    "difference_of_products_swapped": "mul.T %p, %a, %b; mul.T %q, %c, %d; sub.T R, %q, %p;",
    "two_sums": "mul.T %p, %a, %b; add.T R, %p, %c; sub.T R, %d, %p;",
    "five_sums": "mul.T %p, %a, %b; add.T R, %p, %c; sub.T R, %d, %p; add.T R, %p, %a; add.T R, %p, %b; add.T R, %p, %d;",
    "butterfly": "mul.T %p, %a, %b; mul.T %q, %c, %d; add.T R, %p, %q; sub.T R, %p, %q;",
    "one_product_shared": "mul.T %p, %a, %b; mul.T %q, %c, %d; add.T R, %p, %q; add.T R, %p, %c;",
    "one_product_kept": "mul.T %p, %a, %b; mul.T %q, %c, %d; add.T R, %p, %q; mov.B R, %p;",
    "product_kept": "mul.T %p, %a, %b; add.T R, %p, %c; mov.B R, %p;",
    "product_multiplied": "mul.T %p, %a, %b; add.T R, %p, %c; mul.T R, %p, %d;",
    "doubled": "mul.T %p, %a, %b; add.T R, %p, %p;",
    "moved": "mul.T %p, %a, %b; mov.B %q, %p; add.T R, %q, %c;",
    "negated": "mul.T %p, %a, %b; neg.T %q, %p; add.T R, %q, %c;",
    "absolute": "mul.T %p, %a, %b; abs.T %q, %p; add.T R, %q, %c;",
    "factor_overwritten": "mul.T %p, %a, %b; add.T %a, %c, %d; add.T R, %p, %a;",
    "in_place": "mul.T %a, %a, %b; add.T %a, %a, %c; mul.T %a, %a, %d; add.T R, %a, %b;",
    "flushed": "mul.ftz.T %p, %a, %b; add.ftz.T R, %p, %c;",
    "flushed_mul": "mul.ftz.T %p, %a, %b; add.T R, %p, %c;",
    "flushed_add": "mul.T %p, %a, %b; add.ftz.T R, %p, %c;",
    "saturated_mul": "mul.sat.T %p, %a, %b; add.T R, %p, %c;",
    "saturated_add": "mul.T %p, %a, %b; add.sat.T R, %p, %c;",
    "guarded_add": "mul.T %p, %a, %b; mov.B %q, %d; @<pred add.T %q, %p, %c; mov.B R, %q;",
    "guarded_mul": "mov.B %p, %d; @<pred mul.T %p, %a, %b; add.T R, %p, %c;",
    "past_barrier": "mul.T %p, %a, %b; bar.sync 0; add.T R, %p, %c;",
    "past_branch": "mul.T %p, %a, %b; @<pred bra skip; nanosleep.u32 1; skip: add.T R, %p, %c;",
    "inside_branch": "mul.T %p, %a, %b; @<pred bra skip; nanosleep.u32 1; add.T %c, %p, %c; skip: mov.B R, %c;",
    "into_loop": "mul.T %p, %a, %b; mov.u32 %word, <lane; again: add.T %c, %p, %c; sub.s32 %word, %word, 8;"
                 "setp.gt.s32 %flag, %word, 0; @%flag bra again; mov.B R, %c;",
}


def contraction(text: str, kind: str) -> str:
    bits = register_of(kind)
    source = kind if bits == "b16" else "matrix_" + kind.removesuffix("x2")
    start = f".reg .{bits} %a, %b, %c, %d, %p, %q;" + "".join(f"mov.{bits} %{name}, <{source};" for name in "abcd")
    return start + text.replace(".T", f".{kind}").replace(".B", f".{bits}").replace(" R,", f" >{kind},")


SEQUENCES = {f"contraction:{name}:{kind}": contraction(text, kind)
             for name, text in CONTRACTIONS.items() for kind in ("f32", "f64", "f16", "f16x2", "bf16x2")}
SEQUENCES |= {
    "mov:pack16": "mov.b32 >b32, {<b16, <b16}; mov.b64 >b64, {<b16, <b16, <b16, <b16};",
    "mov:unpack": "mov.b64 {>b32, >b32}, <b64; mov.b64 {>b16, >b16, >b16, >b16}, <b64; mov.b32 {_, >b16}, <b32;",
    "mov:wide": ".reg .b128 %wide; mov.b128 %wide, {<b64, <b64}; mov.b128 {>b32, >b32, >b32, >b32}, %wide;",
    "mov:vector": "mov.v2.b32 {>b32, >b32}, {<b32, <b32};",
    "cvt:wide_registers": "cvt.s8.s32 >b32, <b32; cvt.u16.s8 >b64, <b32; cvt.rzi.s16.f32 >b32, <f32;",
    "mbarrier:pending_count": "mov.u64 %at, tile; mad.wide.u32 %at, %thread, 8, %at; add.u32 %word, <lane, 9;"
                              "mbarrier.init.shared.b64 [%at], %word;"
                              "mbarrier.arrive.noComplete.shared.b64 %own, [%at], 3;"
                              "mbarrier.pending_count.b64 >u32, %own;"
                              "mbarrier.arrive_drop.noComplete.shared.b64 %own, [%at], 2;"
                              "mbarrier.pending_count.b64 >u32, %own;"
                              "mbarrier.test_wait.shared.b64 >pred, [%at], %own;"
                              "mbarrier.test_wait.parity.shared.b64 >pred, [%at], 1;"
                              "sub.u32 %word, %word, 5; mbarrier.arrive.shared.b64 _, [%at], %word;"
                              "mbarrier.test_wait.shared.b64 >pred, [%at], %own;"
                              "mbarrier.test_wait.parity.shared.b64 >pred, [%at], 1;"
                              "mbarrier.arrive.noComplete.shared.b64 %own, [%at], 1;"
                              "mbarrier.pending_count.b64 >u32, %own;",
    "mbarrier:transactions": "mov.u64 %at, tile; mad.wide.u32 %at, %thread, 8, %at;"
                             "mbarrier.init.shared.b64 [%at], 1;"
                             "mbarrier.arrive.expect_tx.shared.b64 %own, [%at], 48;"
                             "mbarrier.complete_tx.shared.b64 [%at], 16;"
                             "mbarrier.test_wait.shared.b64 >pred, [%at], %own;"
                             "mbarrier.complete_tx.shared.b64 [%at], 32;"
                             "mbarrier.try_wait.shared.b64 >pred, [%at], %own;",
    "cp.async:zero_fill": "mov.u64 %at, tile; mad.wide.u32 %at, %thread, 32, %at; and.b32 %word, %thread, 255;"
                          "mad.wide.u32 %own, %word, 16, @noise; shr.u32 %word, <lane, 1;"
                          "cp.async.cg.shared.global [%at], [%own], 16, %word;"
                          "cp.async.ca.shared.global [%at+16], [%own], 8, <pred;"
                          "cp.async.ca.shared.global [%at+24], [%own+4], 4; cp.async.wait_all;"
                          "ld.shared.v2.b64 {>b64, >b64}, [%at]; ld.shared.b64 >b64, [%at+16];"
                          "ld.shared.b32 >b32, [%at+24];",
}
