#include "rewrite/support.hpp"

#include <fmt/ranges.h>

namespace warpcheck::rewrite {
namespace {

// A thread that faults in so many stretches is in a loop that only the fault would have ended.
constexpr uint32_t kMostFaults = 1 << 22;

// Each place has a word in wc_places: its slot, with the top bit set if the next place holds its root. The
// scratch's masks are cleared at a thread's first fault, so that a correct thread never touches them.
constexpr const char* kReport = R"(
.func wc_report(.param .b64 in_scratch, .param .b32 in_pending, .param .b32 in_place, .param .b32 in_slot,
                .param .b32 in_faults, .param .b64 in_launch, .param .b64 in_slots, .param .b64 in_signal) {{
  .reg .pred p;
  .reg .b32 pending, place, slot, a, b, c;
  .reg .b64 scratch, at, thread, x, y;
  ld.param.b64 scratch, [in_scratch];
  ld.param.b32 pending, [in_pending];
  ld.param.b32 a, [in_faults];
  setp.ge.u32 p, a, {most_faults};
  @p exit;
  setp.ne.u32 p, a, 0;
  @p bra NEXT;
  mov.u64 at, wc_slot_counts;
  ld.param.b32 a, [in_place];
  mad.wide.u32 at, a, 4, at;
  ld.global.u32 a, [at];
  mov.b64 at, scratch;
CLEAR:
  .pragma "nounroll";
  st.local.b32 [at+{masks}], 0;
  add.u64 at, at, 4;
  sub.s32 a, a, 32;
  setp.gt.s32 p, a, 0;
  @p bra CLEAR;
NEXT:
  .pragma "nounroll";
  setp.eq.u32 p, pending, 0;
  @p ret;
  brev.b32 a, pending;
  clz.b32 place, a;
  sub.u32 a, pending, 1;
  and.b32 pending, pending, a;
  ld.param.b32 a, [in_place];
  add.u32 a, a, place;
  mov.u64 at, wc_places;
  mad.wide.u32 at, a, 4, at;
  ld.global.u32 slot, [at];
  and.b32 a, slot, 0x7FFFFFFF;
  ld.param.b32 b, [in_slot];
  sub.u32 a, a, b;
  shr.u32 b, a, 5;
  mad.wide.u32 at, b, 4, scratch;
  and.b32 a, a, 31;
  shl.b32 a, 1, a;
  ld.local.b32 b, [at+{masks}];
  or.b32 c, a, b;
  st.local.b32 [at+{masks}], c;
  setp.eq.u32 p, b, c;
  @p bra NEXT;

  // The lowest lane speaks for the others.
  activemask.b32 a;
  ld.param.b64 at, [in_slots];
  and.b32 b, slot, 0x7FFFFFFF;
  mad.wide.u32 at, b, {slot_size}, at;
  match.any.sync.b32 c, b, a;
  mov.b32 a, %lanemask_lt;
  and.b32 a, a, c;
  setp.ne.u32 p, a, 0;
  @p bra NEXT;
  ld.param.b64 y, [in_launch];
  ld.volatile.global.u64 x, [at+{launch}];
  setp.eq.u64 p, x, 0;
  @p atom.global.cas.b64 x, [at+{launch}], 0, y;
  setp.ne.u64 p, x, 0;
  setp.ne.and.u64 p, x, y, p;
  @p bra COUNT;
  mov.b32 a, %ctaid.z; mov.b32 b, %nctaid.y; mul.wide.u32 thread, a, b;
{thread_number}
  bfind.u32 a, c;
  mov.b32 b, %laneid;
  sub.u32 a, a, b;
  cvt.u64.u32 x, a;
  add.u64 x, x, thread;
  red.global.max.u64 [at+{last_thread}], x;
  not.b64 thread, thread;
  shl.b64 thread, thread, {part_bits};
  ld.volatile.global.u64 x, [at+{place}];
  setp.ge.u64 p, x, thread;
  @p bra COUNT;
  mad.wide.u32 y, place, 8, scratch;
  ld.local.b64 x, [y];
{address_parts}
  mov.b64 x, 0;
  setp.lt.s32 p, slot, 0;
  @p ld.local.b64 x, [y+8];
{root_parts}
  ld.param.b32 a, [in_place];
  add.u32 a, a, place;
  cvt.u64.u32 x, a;
  or.b64 x, x, thread;
  red.global.max.u64 [at+{place}], x;
  membar.sys;
COUNT:
  popc.b32 c, c;
  cvt.u64.u32 x, c;
  red.global.add.u64 [at+{threads}], x;
  membar.sys;
  ld.param.b64 at, [in_signal];
  st.volatile.global.u32 [at], 1;
  bra NEXT;
}}
)";

// Leaves the entry at the address in `start`, `end` and `history`, or goes to the label.
constexpr const char* kSearch = R"(
  ld{load}.u32 count, [table+{count}];
  mov.b64 at, table;
{label}_HALVE:
  .pragma "nounroll";
  setp.le.u32 p, count, 1;
  @p bra {label}_LAST;
  shr.u32 half, count, 1;
  sub.u32 count, count, half;
  mad.wide.u32 middle, half, {entry_size}, at;
  ld{load}.u64 start, [middle+{header_size}];
  setp.le.u64 p, start, {address};
  @p mov.b64 at, middle;
  bra {label}_HALVE;
{label}_LAST:
  setp.eq.u32 p, count, 0;
  @p bra {missing};
  ld{load}.v2.u64 {{start, end}}, [at+{header_size}];
  ld{load}.u64 history, [at+{history}];
  setp.lt.u64 p, {address}, start;
  setp.ge.or.u64 p, {address}, end, p;
  @p bra {missing};
)";

// Returns if the access is good by this table, and otherwise goes on below.
constexpr const char* kJudge = R"({find_address}
  mov.b64 low, start;
  max.u64 high, end, past;
  setp.ge.u64 p, history, later;
  @p bra {label}_GOOD;
  and.b64 history, history, {state_mask};
  setp.eq.u64 p, history, {freed};
  setp.gt.or.u64 p, past, end, p;
  @p bra {label}_BAD;
  setp.ge.u64 p, root, start;
  setp.le.and.u64 p, root, end, p;
  setp.eq.or.u64 p, root, 0, p;
  @p bra {label}_GOOD;
{find_root}
  setp.ge.u64 p, history, later;
  and.b64 history, history, {state_mask};
  setp.ne.or.u64 p, history, {live}, p;
  @!p bra {label}_BAD;
{label}_GOOD:
  mov.pred is_good, 1;
{label}_BAD:
)";

constexpr const char* kLookUp = R"(
.func (.param .align 8 .b8 bounds[16]) wc_look_up(.param .b64 in_address, .param .b64 in_needed, .param .b64 in_root,
                                                  .param .b64 in_launch, .param .b64 in_table, .param .b64 in_mirror) {{
  .reg .pred p, is_good;
  .reg .b32 count, half, version;
  .reg .b64 address, past, root, later, table, at, middle, start, end, history, low, high;
  ld.param.b64 address, [in_address];
  ld.param.b64 past, [in_needed];
  add.u64 past, past, address;
  mov.b64 low, address;
  mov.b64 high, past;
{accepted}
  isspacep.shared p, address;
  @!p bra GLOBAL;
{shared_objects}
  bra BAD;
GLOBAL:
  ld.param.b64 root, [in_root];
  ld.param.b64 later, [in_launch];
  add.u64 later, later, 1;
  shl.b64 later, later, {state_bits};
  mov.pred is_good, 0;
  ld.param.b64 table, [in_mirror];
{judge_by_mirror}
  @is_good bra DONE;
  ld.param.b64 table, [in_table];
AGAIN:
  .pragma "nounroll";
  mov.pred is_good, 0;
  ld.volatile.global.u32 version, [table];
  membar.sys;
{judge_by_table}
  membar.sys;
  ld.volatile.global.u32 count, [table];
  and.b32 version, version, -2;
  setp.ne.u32 p, count, version;
  @p bra AGAIN;
  @is_good bra DONE;
BAD:
  mov.b64 low, 0;
  mov.b64 high, 0;
DONE:
  st.param.b64 [bounds], low;
  st.param.b64 [bounds+8], high;
  ret;
}}
)";

std::string parts_of_word(size_t offset, size_t count) {
  std::string text;
  for (size_t part = 0; part < count; ++part) {
    text += fmt::format("  {{ .reg .b64 part; bfe.u64 part, x, {}, {}; or.b64 part, part, thread; red.global.max.u64 [at+{}], part; }}\n",
                        part * FaultSlot::kPartBits, FaultSlot::kPartBits, offset + 8 * part);
  }
  return text;
}

std::string thread_number() {
  std::string text = "  mov.b32 a, %ctaid.y; cvt.u64.u32 x, a; add.u64 thread, thread, x;\n";
  for (const auto& [size, index] : {std::pair("nctaid.x", "ctaid.x"), {"ntid.z", "tid.z"}, {"ntid.y", "tid.y"}, {"ntid.x", "tid.x"}}) {
    text += fmt::format("  mov.b32 a, %{}; cvt.u64.u32 x, a; mov.b32 a, %{}; cvt.u64.u32 y, a; mad.lo.u64 thread, thread, x, y;\n",
                        size, index);
  }
  return text;
}

// For each place, its slot, and how many slots its routine has.
std::string place_tables(const KernelCode& code, const Twin& twin) {
  std::map<uint32_t, std::set<uint32_t>> slots_of_routines;
  for (const Place& place : twin.places) slots_of_routines[code.sites()[place.site].routine].insert(place.slot);
  std::vector<uint32_t> slots;
  std::vector<size_t> counts;
  for (const Place& place : twin.places) {
    slots.push_back(place.slot | (place.root.kind == Root::Kind::loaded ? 1U << 31 : 0));
    counts.push_back(slots_of_routines[code.sites()[place.site].routine].size());
  }
  return fmt::format(".global .u32 wc_places[{0}] = {{{1}}};\n.global .u32 wc_slot_counts[{0}] = {{{2}}};\n", slots.size(),
                     fmt::join(slots, ","), fmt::join(counts, ","));
}

std::string report_function() {
  using fmt::arg;
  return fmt::format(fmt::runtime(kReport), arg("most_faults", kMostFaults), arg("masks", scratch_size(0)),
                     arg("slot_size", sizeof(FaultSlot)), arg("threads", offsetof(FaultSlot, threads)),
                     arg("launch", offsetof(FaultSlot, launch)), arg("last_thread", offsetof(FaultSlot, last_thread)),
                     arg("place", offsetof(FaultSlot, place)), arg("part_bits", FaultSlot::kPartBits),
                     arg("thread_number", thread_number()), arg("address_parts", parts_of_word(offsetof(FaultSlot, address), 3)),
                     arg("root_parts", parts_of_word(offsetof(FaultSlot, root), 2)));
}

std::string judge(const std::string& label, std::string_view load) {
  using fmt::arg;
  const auto search = [&](const std::string& address, const std::string& missing) {
    return fmt::format(fmt::runtime(kSearch), arg("load", load), arg("label", label + '_' + address), arg("address", address),
                       arg("missing", label + missing), arg("count", offsetof(TableHeader, count)),
                       arg("entry_size", sizeof(TableEntry)), arg("header_size", sizeof(TableHeader)),
                       arg("history", sizeof(TableHeader) + offsetof(TableEntry, history)));
  };
  return fmt::format(fmt::runtime(kJudge), arg("label", label), arg("find_address", search("address", "_BAD")),
                     arg("find_root", search("root", "_GOOD")), arg("state_mask", (1 << TableEntry::kStateBits) - 1),
                     arg("freed", uint64_t{TableEntry::freed}), arg("live", uint64_t{TableEntry::live}));
}

// Memory that is in no table.
std::string accepted_spaces(const KernelCode& code, int arch) {
  std::vector<const char*> spaces{"local"};
  if (code.has_generic_parameters()) spaces.push_back("param");
  if (code.has_foreign_shared()) spaces.push_back(arch >= 90 ? "shared::cluster" : "shared");
  std::string text;
  for (const char* space : spaces) text += fmt::format("  isspacep.{} p, address;\n  @p bra DONE;\n", space);
  if (code.has_workspace()) {
    text += "  mov.b32 half, %envreg1;\n  mov.b32 count, %envreg2;\n  mov.b64 start, {count, half};\n"
            "  sub.u64 at, address, start;\n  setp.lt.u64 p, at, 64;\n  setp.ne.and.u64 p, start, 0, p;\n  @p bra DONE;\n";
  }
  return text;
}

std::string shared_objects(const KernelCode& code) {
  std::string text;
  for (uint32_t index = 0; index < code.objects().size(); ++index) {
    const Object& object = code.objects()[index];
    if (object.variable->space != ptx::Space::shared) continue;
    text += fmt::format("  mov.u64 low, {};\n  cvta.shared.u64 low, low;\n  mov.u32 count, {};\n  cvt.u64.u32 high, count;\n"
                        "  add.u64 high, high, low;\n  setp.ge.u64 p, address, low;\n  setp.le.and.u64 p, past, high, p;\n"
                        "  @p bra DONE;\n",
                        name_in_twin(code, index), object.is_dynamic_shared() ? "%dynamic_smem_size" : std::to_string(object.size));
  }
  return text;
}

void write_call(Text& text, std::string_view callee, std::initializer_list<std::pair<int, std::string>> arguments) {
  std::vector<std::string> names;
  for (const auto& [bits, value] : arguments) {
    names.push_back(fmt::format("wc_argument_{}", names.size()));
    text.add(".param .b{0} {1};\nst.param.b{0} [{1}], {2};", bits, names.back(), value);
  }
  text.add("call {}, ({});", callee, fmt::join(names, ", "));
}

}  // namespace

void write_report(Text& text, const StretchReport& report) {
  text.add("{{");
  write_call(text, "wc_report",
             {{64, text.make(64, "mov.u64", "wc_scratch")},
              {32, report.pending},
              {32, std::to_string(report.first_place)},
              {32, std::to_string(report.first_slot)},
              {32, report.faults},
              {64, text.extra_word(offsetof(ExtraHeader, launch))},
              {64, text.extra_word(offsetof(ExtraHeader, slots))},
              {64, text.extra_word(offsetof(ExtraHeader, signal))}});
  text.add("}}\nadd.u32 {0}, {0}, 1;", report.faults);
}

void write_look_up(Text& text, const LookUp& look_up, const std::string& start, const std::string& end) {
  text.add("{{\n.param .align 8 .b8 wc_bounds[16];");
  write_call(text, "(wc_bounds), wc_look_up",
             {{64, look_up.address},
              {64, look_up.needed},
              {64, look_up.root},
              {64, text.extra_word(offsetof(ExtraHeader, launch))},
              {64, text.extra_word(offsetof(ExtraHeader, table))},
              {64, text.extra_word(offsetof(ExtraHeader, mirror))}});
  text.add("ld.param.b64 {}, [wc_bounds];\nld.param.b64 {}, [wc_bounds+8];\n}}", start, end);
}

std::string support_functions(const KernelCode& code, const Twin& twin, int arch) {
  using fmt::arg;
  const std::string report = twin.places.empty() ? "" : place_tables(code, twin) + report_function();
  if (!twin.looks_up) return report;
  return report + fmt::format(fmt::runtime(kLookUp), arg("accepted", accepted_spaces(code, arch)),
                              arg("shared_objects", shared_objects(code)), arg("state_bits", TableEntry::kStateBits),
                              arg("judge_by_mirror", judge("MIRROR", ".global")),
                              arg("judge_by_table", judge("TABLE", ".volatile.global")));
}

}  // namespace warpcheck::rewrite
