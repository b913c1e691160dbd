// Random kernels compute addresses in two arrays, and log the least and the greatest offset that each site
// would use, and which arrays. Whatever a proof says of a site must hold of those.
#include <fmt/format.h>

#include <cstring>

#include "rewrite/proof/proof.hpp"
#include "rig.hpp"

namespace warpcheck {
namespace {

constexpr int kVariables = 5;

struct Logged {
  int64_t least;
  int64_t greatest;
  uint64_t bits;
  uint64_t arrays;  // A bit for each.
};

class RandomKernel {
 public:
  explicit RandomKernel(uint32_t seed) : random_(seed) {
    add(".reg .b32 %x<5>, %r<999>; .reg .b64 %d<999>; .reg .pred %q<999>, %never;");
    // Beside each pointer go its offset and its array's bit.
    add(".reg .b64 %pointer<3>, %offset<3>, %array<3>;");
    add("mov.u64 %pointer0, first; mov.u64 %offset0, 0; mov.u64 %array0, 1;");
    add("mov.u64 %pointer1, second; mov.u64 %offset1, 0; mov.u64 %array1, 2;");
    add("ld.global.u32 %v, [zero]; setp.ne.u32 %never, %v, 0;");
    add("mov.u32 %x0, %t; mov.u32 %x1, %g; mov.u32 %x2, %ctaid.x; mov.u32 %x3, " + constant() +
        "; mov.u32 %x4, 0;");
    statements(8, 0);
    probe();
  }

  int probes() const { return probes_; }
  std::string text() const {
    std::string text = kernel_of("", lines_);
    return text.insert(text.find(".entry"),
                       ".global .u32 zero;\n.global .align 16 .b8 first[16], second[16];\n.global .align 8 "
                       ".b8 log[32000];\n");
  }

 private:
  uint32_t below(uint32_t limit) { return random_() % limit; }
  std::string one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }
  void add(std::string line) { lines_.push_back(std::move(line)); }
  std::string fresh(const char* kind) { return kind + std::to_string(fresh_++); }
  std::string variable() { return "%x" + std::to_string(below(kVariables)); }
  std::string constant() {
    return below(8) != 0
               ? one_of({"0", "1", "2", "3", "4", "5", "7", "8", "12", "15", "16", "31", "32", "48", "100",
                         "255", "-1", "-4", "-32"})
               : one_of({"2147483647", "-2147483648", "1073741824", "65535", "1717986919", "-65536"});
  }
  std::string operand() { return below(2) == 0 ? variable() : constant(); }
  std::string sign() { return one_of({".s32", ".u32"}); }

  std::string made(const char* kind, const std::string& mnemonic, const std::string& inputs) {
    const std::string result = fresh(kind);
    add(mnemonic + ' ' + result + ", " + inputs + ';');
    return result;
  }

  std::string condition() {
    std::string first = made("%q", "setp" + one_of({".lt", ".le", ".gt", ".ge", ".eq", ".ne"}) + sign(),
                             variable() + ", " + operand());
    if (below(4) != 0) return first;
    return below(3) == 0
               ? made("%q", "not.pred", first)
               : made("%q", one_of({"and.pred", "or.pred", "xor.pred"}), first + ", " + condition());
  }

  std::string expression() {
    const std::string first = below(3) == 0 ? expression() : variable();
    const std::string small = std::to_string(below(6));
    switch (below(12)) {
      case 0:
        return made("%r", one_of({"shl.b32", "shr.u32", "shr.s32"}),
                    first + ", " +
                        (below(6) == 0   ? variable()
                         : below(6) == 0 ? "31"
                                         : small));
      case 1:
        return made(
            "%r", one_of({"div", "rem"}) + sign(),
            first + ", " +
                (below(3) == 0 ? made("%r", "or.b32", made("%r", "and.b32", variable() + ", 14") + ", 1")
                               : std::to_string(1 + below(17))));
      case 2:
        return made("%r", one_of({"min", "max", "mul.hi"}) + sign(), first + ", " + operand());
      case 3:
        return made("%r", "selp.b32", first + ", " + operand() + ", " + condition());
      case 4:
        return made("%r", "mad.lo.s32", first + ", " + operand() + ", " + operand());
      case 5:
        return below(2) == 0
                   ? made("%r", "bfe" + sign(), first + ", " + small + ", " + std::to_string(1 + below(8)))
                   : made("%r", "bfi.b32",
                          first + ", " + operand() + ", " + small + ", " + std::to_string(1 + below(8)));
      case 6:
        return made("%r",
                    one_of({"not.b32", "neg.s32", "cvt.s32.s8", "cvt.u32.u8", "cvt.s32.s16", "popc.b32"}),
                    first);
      case 7:
      case 8:
        return made("%r", one_of({"and.b32", "and.b32", "or.b32", "xor.b32"}), first + ", " + operand());
      default:
        return made("%r", one_of({"add.s32", "add.s32", "sub.s32", "mul.lo.s32"}), first + ", " + operand());
    }
  }

  std::string distance() {
    const std::string index = below(2) == 0 ? variable() : expression();
    return made("%d", "mul.wide" + sign(), index + ", " + one_of({"1", "2", "4", "12"}));
  }

  void move_pointers() {
    const uint32_t form = below(3);
    const std::string step = form == 0 ? distance() : "";
    const std::string test = form == 1 ? condition() : "";
    for (const std::string kind : {"%pointer", "%offset", "%array"}) {
      if (form == 0 && kind != "%array") add(fmt::format("add.s64 {0}0, {0}0, {1};", kind, step));
      if (form == 1) add(fmt::format("selp.b64 {0}1, {0}0, {0}1, {1};", kind, test));
      if (form == 2) add(fmt::format("mov.b64 {0}2, {0}0; mov.b64 {0}0, {0}1; mov.b64 {0}1, {0}2;", kind));
    }
  }

  void probe() {
    const std::string which = one_of({"0", "1"});
    const std::string step = distance();
    const std::string offset = made("%d", "add.s64", "%offset" + which + ", " + step);
    const std::string guard = below(3) == 0 ? condition() : made("%q", "setp.eq.u32", "0, 0");
    const std::string address = made("%d", "add.s64", "%pointer" + which + ", " + step);
    add('@' + made("%q", "and.pred", guard + ", %never") + " ld.global.u32 %w, [" + address + "];");
    const size_t at = sizeof(Logged) * probes_++;
    add(fmt::format("@{0} red.global.min.s64 [log+{2}], {1}; @{0} red.global.max.s64 [log+{3}], {1};", guard,
                    offset, at, at + 8));
    add(fmt::format("@{0} red.global.or.b64 [log+{3}], {1}; @{0} red.global.or.b64 [log+{4}], %array{2};",
                    guard, offset, which, at + 16, at + 24));
  }

  // Its counter is a register of its own, so it ends whatever the body does.
  void loop(int depth) {
    const std::string counter = made("%r", "and.b32", operand() + ", 15");
    const std::string head = fresh("L");
    const std::string end = fresh("L");
    const std::string step = std::to_string(1 << below(3));
    const std::string limit = made("%r", "and.b32", operand() + ", 15");
    const uint32_t form = below(3);
    if (form == 1) add("mad.lo.u32 " + counter + ", " + counter + ", " + step + ", " + step + ';');
    if (below(2) == 0) add('@' + made("%q", "setp.ge.s32", counter + ", " + limit) + " bra " + end + ';');
    add(head + ':');
    add("mov.u32 " + variable() + ", " + counter + ';');
    statements(3, depth + 1);
    if (below(4) == 0) add('@' + condition() + " bra " + end + ';');
    const std::string moving = variable();
    add("add.s32 " + moving + ", " + moving + ", " + operand() + ';');
    add((form == 0   ? "add.s32 "
         : form == 1 ? "sub.s32 "
                     : "shr.u32 ") +
        counter + ", " + counter + ", " + step + ';');
    add('@' +
        (form == 0 ? made("%q", "setp.lt" + sign(), counter + ", " + limit)
                   : made("%q", "setp.ne.s32", counter + ", 0")) +
        " bra " + head + ';');
    add(end + ':');
  }

  void statements(uint32_t most, int depth) {
    for (uint32_t count = 1 + below(most); count > 0; --count) {
      const uint32_t kind = below(depth < 2 ? 8 : 6);
      if (below(8) == 0) move_pointers();
      if (kind < 2) {
        probe();
      } else if (kind < 6) {
        const std::string value = expression();
        add((kind == 5 ? '@' + condition() + ' ' : "") + "mov.u32 " + variable() + ", " + value + ';');
      } else if (kind == 6) {
        const std::string end = fresh("L");
        add(one_of({"@", "@!"}) + condition() + " bra " + end + ';');
        statements(3, depth + 1);
        add(end + ':');
      } else {
        loop(depth);
      }
    }
  }

  std::mt19937 random_;
  std::vector<std::string> lines_;
  int fresh_ = 0;
  int probes_ = 0;
};

std::vector<Logged> offsets_used(const RandomKernel& kernel, uint32_t blocks, uint32_t threads) {
  Rig rig({.checks_init = false, .checks_races = false, .checks_sync = false});
  rig.start(kernel.text(), blocks, threads);
  std::byte* log = rig.program->storage_of(rig.program->resolve("log")).region.data;
  std::vector<Logged> logged(kernel.probes(), {INT64_MAX, INT64_MIN, 0, 0});
  std::memcpy(log, logged.data(), logged.size() * sizeof(Logged));
  EXPECT_EQ(rig.launch->advance(machine::Launch::Clock::time_point::max()),
            machine::Launch::Progress::finished);
  std::memcpy(logged.data(), log, logged.size() * sizeof(Logged));
  return logged;
}

uint64_t arrays_among(const std::vector<rewrite::Root>& roots, const rewrite::KernelCode& code) {
  uint64_t arrays = 0;
  for (const rewrite::Root& root : roots) {
    if (root.kind != rewrite::Root::Kind::object) return 3;
    arrays |= code.objects().at(root.index).variable->name == "first" ? 1 : 2;
  }
  return arrays;
}

TEST(Proof, HoldsOfEveryOffsetThatRandomKernelsUse) {
  int used = 0;
  int exact = 0;
  int chosen = 0;
  for (uint32_t seed = 0; seed < with_effort(400); ++seed) {
    const RandomKernel kernel(seed);
    const uint32_t blocks = 1 + seed % 3;
    const uint32_t threads = 1 + seed * 7 % 64;
    const rewrite::KernelCode code({std::make_shared<rewrite::Unit>(kernel.text())}, "random");
    const rewrite::Proof proof =
        prove(code, {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}, .is_general = seed % 8 == 0});
    const std::vector<Logged> logged = offsets_used(kernel, blocks, threads);
    for (size_t probe = 0; probe < logged.size(); ++probe) {
      // The first site reads `zero`, and each probe has four more for its log.
      const auto& [is_reached, root, reach, choices] = proof.sites.at(1 + 5 * probe);
      const auto& [least, greatest, bits, arrays] = logged[probe];
      if (least > greatest) continue;
      const uint64_t allowed = arrays_among(choices.empty() ? std::vector{root} : choices, code);
      const bool holds = is_reached && (arrays & ~allowed) == 0 && reach.begin <= least &&
                         greatest + 4 <= reach.end && (!reach.is_aligned || bits % 4 == 0);
      ASSERT_TRUE(holds) << "seed " << seed << ", probe " << probe << ": " << least << " to " << greatest
                         << " is used, and " << reach.begin << " to " << reach.end << " is proved\n"
                         << kernel.text();
      ++used;
      chosen += choices.empty() ? 0 : 1;
      exact += reach.begin == least && reach.end == greatest + 4 ? 1 : 0;
    }
  }
  // A proof that allowed everything would pass the rest.
  EXPECT_GT(exact, used / 3);
  EXPECT_GT(chosen, used / 50);
}

}  // namespace
}  // namespace warpcheck
