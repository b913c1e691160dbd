#include "rewrite/support.hpp"

#include <fmt/ranges.h>

#include "ptx/error.hpp"

namespace warpcheck::rewrite {
namespace {

// A thread that faults in so many stretches is in a loop that only the fault would have ended.
constexpr uint32_t kMostFaults = 1 << 20;

// What a report needs is kept in the scratch, after the places' words, and not in registers. A function's
// registers count on top of those that its caller has live.
struct ReportState {
  uint64_t launch, slots, signal, thread;
  uint32_t pending, first_place, faults, unused;
};
constexpr size_t kStateOffset = 8 * kMostPlacesInStretch;
static_assert(kStateOffset + sizeof(ReportState) == scratch_size(0));

// Each place has a word in wc_places. From the top: a bit that is set if the next place holds its root, 15
// bits of its slot within its routine, and 16 bits of the routine's first slot. The masks are cleared at a
// thread's first fault, so that a correct thread never touches them.
constexpr const char* kReport = R"(
.func wc_report(.param .b64 in_scratch) {{
  .reg .pred p;
  .reg .b32 position, word, peers, a, b;
  .reg .b64 scratch, at, x, y;
  ld.param.b64 scratch, [in_scratch];
  ld.local.b32 a, [scratch+{state_faults}];
  setp.ge.u32 p, a, {most_faults};
  @p exit;
  setp.ne.u32 p, a, 0;
  @p bra PLACES;
{thread_number}
  st.local.b64 [scratch+{state_thread}], x;
  ld.local.b32 a, [scratch+{state_place}];
  mov.u64 at, wc_slot_counts;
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
PLACES:
  mov.b32 position, 0;
PLACE:
  .pragma "nounroll";
  ld.local.b32 a, [scratch+{state_pending}];
  bfe.u32 a, a, position, 1;
  setp.eq.u32 p, a, 0;
  @p bra NEXT;
  ld.local.b32 a, [scratch+{state_place}];
  add.u32 a, a, position;
  mov.u64 at, wc_places;
  mad.wide.u32 at, a, 4, at;
  ld.global.u32 word, [at];
  bfe.u32 b, word, 21, 10;
  mad.wide.u32 at, b, 4, scratch;
  bfe.u32 a, word, 16, 5;
  shl.b32 a, 1, a;
  ld.local.b32 b, [at+{masks}];
  or.b32 a, a, b;
  st.local.b32 [at+{masks}], a;
  setp.eq.u32 p, a, b;
  @p bra NEXT;

  // The lanes that came from one call take the places in step, and the lowest speaks for the others. A collective
  // here would make ptxas run out of predicates in some kernels.
  bfe.u32 a, word, 16, 15;
  and.b32 b, word, 0xFFFF;
  add.u32 b, a, b;
  ld.local.b64 at, [scratch+{state_slots}];
  mad.wide.u32 at, b, {slot_size}, at;
  activemask.b32 peers;
  mov.b32 a, %lanemask_lt;
  and.b32 a, a, peers;
  setp.ne.u32 p, a, 0;
  @p bra NEXT;
  ld.local.b64 y, [scratch+{state_launch}];
  ld.volatile.global.u64 x, [at+{launch}];
  setp.eq.u64 p, x, 0;
  @p atom.global.cas.b64 x, [at+{launch}], 0, y;
  setp.ne.u64 p, x, 0;
  setp.ne.and.u64 p, x, y, p;
  @p bra COUNT;
  bfind.u32 a, peers;
  mov.b32 b, %laneid;
  sub.u32 a, a, b;
  ld.local.b64 y, [scratch+{state_thread}];
  mad.wide.u32 x, a, 1, y;
  red.global.max.u64 [at+{last_thread}], x;
  not.b64 y, y;
  shl.b64 y, y, {part_bits};
  ld.volatile.global.u64 x, [at+{place}];
  setp.ge.u64 p, x, y;
  @p bra COUNT;
  mad.wide.u32 x, position, 8, scratch;
  ld.local.b64 x, [x];
  isspacep.shared p, x;
  cvt.u32.u64 a, x;
  mov.b32 b, {shared_mark};
  @p mov.b64 x, {{a, b}};
{address_parts}
  mad.wide.u32 x, position, 8, scratch;
  setp.lt.s32 p, word, 0;
  @p ld.local.b64 x, [x+8];
  @!p mov.b64 x, 0;
{root_parts}
  ld.local.b32 a, [scratch+{state_place}];
  add.u32 a, a, position;
  mad.wide.u32 x, a, 1, y;
  red.global.max.u64 [at+{place}], x;
  membar.sys;
COUNT:
  popc.b32 a, peers;
  cvt.u64.u32 x, a;
  red.global.add.u64 [at+{threads}], x;
  membar.sys;
  ld.local.b64 at, [scratch+{state_signal}];
  st.volatile.global.u32 [at], 1;
NEXT:
  add.u32 position, position, 1;
  setp.lt.u32 p, position, {most_places};
  @p bra PLACE;
  ret;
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
    text += fmt::format(
        "  {{ .reg .b64 part; and.b64 part, x, {}; or.b64 part, part, y; red.global.max.u64 [at+{}], part; "
        "}}\n"
        "  shr.u64 x, x, {};\n  membar.cta;\n",
        (1 << FaultSlot::kPartBits) - 1, offset + 8 * part, FaultSlot::kPartBits);
  }
  return text;
}

std::string thread_number() {
  std::string text =
      "  mov.b32 a, %ctaid.z;\n  mov.b32 b, %nctaid.y;\n  mov.b32 word, %ctaid.y;\n  mad.lo.u32 a, a, b, "
      "word;\n"
      "  mov.b32 b, %ctaid.x;\n  cvt.u64.u32 x, b;\n  mov.b32 b, %nctaid.x;\n  mad.wide.u32 x, a, b, x;\n";
  for (const char axis : {'z', 'y', 'x'})
    text += fmt::format(
        "  mov.b32 a, %ntid.{0}; cvt.u64.u32 y, a; mul.lo.u64 x, x, y; mov.b32 a, %tid.{0}; mad.wide.u32 x, "
        "a, 1, x;\n",
        axis);
  return text;
}

// For each place, its word, and how many slots its routine has.
std::string place_tables(const KernelCode& code, const Twin& twin) {
  if (twin.slots > INT16_MAX) throw ptx::Error("it has over 32,767 lines that need checks");
  std::map<uint32_t, std::set<uint32_t>> slots_of_routines;
  for (const Place& place : twin.places)
    slots_of_routines[code.sites()[place.site].routine].insert(place.slot);
  std::vector<uint32_t> words;
  std::vector<size_t> counts;
  for (const Place& place : twin.places) {
    const std::set<uint32_t>& slots = slots_of_routines[code.sites()[place.site].routine];
    words.push_back((place.root.kind == Root::Kind::loaded ? 1U << 31 : 0) |
                    (place.slot - *slots.begin()) << 16 | *slots.begin());
    counts.push_back(slots.size());
  }
  return fmt::format(".global .u32 wc_places[{0}] = {{{1}}};\n.global .u32 wc_slot_counts[{0}] = {{{2}}};\n",
                     words.size(), fmt::join(words, ","), fmt::join(counts, ","));
}

std::string report_function() {
  using fmt::arg;
  return fmt::format(
      fmt::runtime(kReport), arg("most_faults", kMostFaults), arg("most_places", kMostPlacesInStretch),
      arg("masks", scratch_size(0)), arg("state_launch", kStateOffset + offsetof(ReportState, launch)),
      arg("state_slots", kStateOffset + offsetof(ReportState, slots)),
      arg("state_signal", kStateOffset + offsetof(ReportState, signal)),
      arg("state_thread", kStateOffset + offsetof(ReportState, thread)),
      arg("state_pending", kStateOffset + offsetof(ReportState, pending)),
      arg("state_place", kStateOffset + offsetof(ReportState, first_place)),
      arg("state_faults", kStateOffset + offsetof(ReportState, faults)), arg("shared_mark", kSharedMark),
      arg("slot_size", sizeof(FaultSlot)), arg("threads", offsetof(FaultSlot, threads)),
      arg("launch", offsetof(FaultSlot, launch)), arg("last_thread", offsetof(FaultSlot, last_thread)),
      arg("place", offsetof(FaultSlot, place)), arg("part_bits", FaultSlot::kPartBits),
      arg("thread_number", thread_number()),
      arg("address_parts", parts_of_word(offsetof(FaultSlot, address), 3)),
      arg("root_parts", parts_of_word(offsetof(FaultSlot, root), 2)));
}

std::string judge(const std::string& label, std::string_view load) {
  using fmt::arg;
  const auto search = [&](const std::string& address, const std::string& missing) {
    return fmt::format(fmt::runtime(kSearch), arg("load", load), arg("label", label + '_' + address),
                       arg("address", address), arg("missing", label + missing),
                       arg("count", offsetof(TableHeader, count)), arg("entry_size", sizeof(TableEntry)),
                       arg("header_size", sizeof(TableHeader)),
                       arg("history", sizeof(TableHeader) + offsetof(TableEntry, history)));
  };
  return fmt::format(
      fmt::runtime(kJudge), arg("label", label), arg("find_address", search("address", "_BAD")),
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
    text +=
        "  mov.b32 half, %envreg1;\n  mov.b32 count, %envreg2;\n  mov.b64 start, {count, half};\n"
        "  sub.u64 at, address, start;\n  setp.lt.u64 p, at, 64;\n  setp.ne.and.u64 p, start, 0, p;\n  @p "
        "bra DONE;\n";
  }
  return text;
}

std::string shared_objects(const KernelCode& code) {
  std::string text;
  for (uint32_t index = 0; index < code.objects().size(); ++index) {
    const Object& object = code.objects()[index];
    if (object.variable->space != ptx::Space::shared) continue;
    text += fmt::format(
        "  mov.u64 low, {};\n  cvta.shared.u64 low, low;\n  mov.u32 count, {};\n  cvt.u64.u32 high, count;\n"
        "  add.u64 high, high, low;\n  setp.ge.u64 p, address, low;\n  setp.le.and.u64 p, past, high, p;\n"
        "  @p bra DONE;\n",
        name_in_twin(code, index),
        object.is_dynamic_shared() ? "%dynamic_smem_size" : std::to_string(object.size));
  }
  return text;
}

void write_call(Text& text, std::string_view callee,
                std::initializer_list<std::pair<int, std::string>> arguments) {
  std::vector<std::string> names;
  for (const auto& [bits, value] : arguments) {
    names.push_back(fmt::format("wc_argument_{}", names.size()));
    text.add(".param .b{0} {1};\nst.param.b{0} [{1}], {2};", bits, names.back(), value);
  }
  text.add("call {}, ({});", callee, fmt::join(names, ", "));
}

}  // namespace

void write_report(Text& text, const StretchReport& report) {
  const auto keep = [&](int bits, size_t offset, const std::string& value) {
    text.add("st.local.b{} [wc_scratch+{}], {};", bits, kStateOffset + offset, value);
  };
  keep(32, offsetof(ReportState, pending), report.pending);
  keep(32, offsetof(ReportState, first_place), std::to_string(report.first_place));
  keep(32, offsetof(ReportState, faults), report.faults);
  keep(64, offsetof(ReportState, launch), text.extra_word(offsetof(ExtraHeader, launch)));
  keep(64, offsetof(ReportState, slots), text.extra_word(offsetof(ExtraHeader, slots)));
  keep(64, offsetof(ReportState, signal), text.extra_word(offsetof(ExtraHeader, signal)));
  text.add("{{");
  write_call(text, "wc_report", {{64, text.make(64, "mov.u64", "wc_scratch")}});
  text.add("}}\nadd.u32 {}, {}, 1;", report.faults,
           text.make(32, "ld.local.b32",
                     fmt::format("[wc_scratch+{}]", kStateOffset + offsetof(ReportState, faults))));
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
  std::string report = twin.places.empty() ? "" : place_tables(code, twin) + report_function();
  if (!twin.looks_up) return report;
  return report + fmt::format(fmt::runtime(kLookUp), arg("accepted", accepted_spaces(code, arch)),
                              arg("shared_objects", shared_objects(code)),
                              arg("state_bits", TableEntry::kStateBits),
                              arg("judge_by_mirror", judge("MIRROR", ".global")),
                              arg("judge_by_table", judge("TABLE", ".volatile.global")));
}

}  // namespace warpcheck::rewrite
