#include "rewrite/checks.hpp"

#include <algorithm>

#include "rewrite/support.hpp"

namespace warpcheck::rewrite {
namespace {

std::string sized(std::string_view mnemonic, int bits) { return fmt::format("{}{}", mnemonic, bits); }

}  // namespace

std::string CheckWriter::write() {
  for (uint32_t index = routine_.first_site; index < routine_.end_site; ++index) {
    if (plan_[index].looks_up()) found_for(code_.sites()[index], plan_[index].root);
  }
  for (const auto& [key, found] : found_) text_.add("mov.b64 {}, 0;\nmov.b64 {}, 0;", found.start, found.end);
  text_.add("mov.b32 {}, 0;", faults_);
  for (const ptx::BasicBlock& block : routine_.graph.blocks()) {
    if (block.is_branch_target) text_.add("{}:", FlatPrinter::label_of(block.begin));
    for (uint32_t index = block.begin; index < block.end; ++index) write_instruction(index);
    end_stretch();
  }
  const std::string scratch =
      slots_.empty() ? "" : fmt::format(".local .align 8 .b8 wc_scratch[{}];\n", scratch_size(slots_.size()));
  return printer_.declarations() + text_.fresh_declarations() + scratch + text_.take() + "ret;\n" + cold_;
}

void CheckWriter::write_instruction(uint32_t index) {
  const ptx::Instruction& instruction = routine_.body.instructions[index];
  const std::string_view opcode = opcode_of(instruction);
  for (auto [pragma, end] = routine_.pragmas.equal_range(index); pragma != end; ++pragma) {
    if (!pragma->second.starts_with("\"used_bytes")) text_.add(".pragma {};", pragma->second);
  }
  const bool passes_arguments = instruction.mnemonic.starts_with("st.param");
  if (ptx::is_branch(instruction) || opcode == "ret" || opcode == "exit" || opcode == "trap" ||
      opcode == "call" || passes_arguments)
    end_stretch();
  const std::span own = std::span(code_.sites()).first(routine_.end_site).subspan(routine_.first_site);
  std::vector<uint32_t> checked;
  for (const Site& site : std::ranges::equal_range(own, index, {}, &Site::instruction)) {
    const auto site_index = static_cast<uint32_t>(&site - code_.sites().data());
    if (!plan_[site_index].is_empty()) checked.push_back(site_index);
  }
  checked.empty() ? printer_.print(index, printer_.guard_of(instruction))
                  : write_checked(instruction, index, checked);
  // What was found for the last pointer that came into a register says nothing of the next.
  for_each_definition(instruction, [&](const ptx::Operand& reg) {
    const auto found = found_.find({{Root::Kind::loaded, reg.index}, false});
    if (found != found_.end())
      text_.add("mov.b64 {}, 0;\nmov.b64 {}, 0;", found->second.start, found->second.end);
  });
}

void CheckWriter::write_checked(const ptx::Instruction& access, uint32_t index,
                                std::span<const uint32_t> sites) {
  if (!pending_.empty() && twin_.places.size() - first_place_ + 2 * sites.size() > kMostPlacesInStretch)
    end_stretch();
  const std::string guard = printer_.guard_of(access);
  std::string is_skipped;
  for (const uint32_t site : sites) {
    const std::string is_bad = write_check(site, guard);
    is_skipped = is_skipped.empty() ? is_bad : text_.make(1, "or.pred", is_skipped, is_bad);
  }
  const bool is_collective = code_.sites()[sites[0]].is_collective;
  if (is_collective) is_skipped = text_.make(1, "vote.sync.any.pred", is_skipped, "-1");
  stand_in_for(access, is_skipped, guard.empty());
  if (guard.empty()) return printer_.print(index, '!' + is_skipped);
  const std::string is_kept = text_.make(1, "not.pred", is_skipped);
  printer_.print(index, text_.make(1, "and.pred", is_kept, condition_of({}, guard)));
}

// A skipped read gives zeros, and a skipped bulk copy still completes on its barrier.
void CheckWriter::stand_in_for(const ptx::Instruction& access, const std::string& is_skipped,
                               bool is_certain) {
  if (opcode_of(access) == "cp" && access.mnemonic.find(".mbarrier::complete_tx") != std::string::npos &&
      access.operands.size() > 3) {
    text_.add("@{} mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 {}, {};", is_skipped,
              printer_.operand(access.operands[3]), printer_.operand(access.operands[2]));
  }
  for_each_definition(access, [&](const ptx::Operand& result) {
    const uint32_t size = ptx::size_of(routine_.body.registers[result.index]);
    bool is_read = false;
    for_each_use(access, [&](const ptx::Operand& input) { is_read |= input.index == result.index; });
    // A register that is always written first is not live before, which keeps the count of registers down.
    const std::string guard = is_certain && !is_read ? "" : '@' + is_skipped + ' ';
    if (size >= 2 && size <= 8) text_.add("{}mov.b{} {}, 0;", guard, 8 * size, printer_.operand(result));
  });
}

// A plain predicate that holds where the site's address is used, or empty if it always is.
std::string CheckWriter::condition_of(const Site& site, const std::string& guard) {
  std::string condition = guard.starts_with('!') ? text_.make(1, "not.pred", guard.substr(1)) : guard;
  const auto require = [&](const std::string& more) {
    condition = condition.empty() ? more : text_.make(1, "and.pred", condition, more);
  };
  const std::vector<ptx::Operand>& operands = routine_.body.instructions[site.instruction].operands;
  if (site.waiver) {
    ptx::Operand waiver = operands[*site.waiver];
    const bool is_negated = std::exchange(waiver.negated, false);
    require(is_negated ? printer_.operand(waiver) : text_.make(1, "not.pred", printer_.operand(waiver)));
  }
  if (site.length && site.needed == 0)
    require(text_.make(1, "setp.ne.u32", printer_.operand(operands[site.length->operand]), 0));
  if (site.lanes < 32)
    require(text_.make(1, "setp.lt.u32", text_.make(32, "mov.u32", "%laneid"), site.lanes));
  return condition;
}

// Without its displacement.
std::string CheckWriter::base_of(const Site& site, int bits) {
  const ptx::Operand& base = routine_.body.instructions[site.instruction].operands[site.operand].parts[0];
  std::string address;
  if (const std::optional<uint32_t> object = code_.object_named(routine_, base)) {
    address = printer_.address_of(*object, bits, site.space == ptx::Space::generic);
  } else if (base.kind == ptx::Operand::Kind::reg) {
    const uint32_t own_bits = 8 * ptx::size_of(routine_.body.registers[base.index]);
    address = text_.make(
        bits,
        std::cmp_equal(own_bits, bits) ? sized("mov.b", bits) : fmt::format("cvt.u{}.u{}", bits, own_bits),
        printer_.operand(base));
  } else {
    address = text_.make(bits, sized("mov.b", bits), 0);
  }
  return address;
}

std::string CheckWriter::displaced(const Site& site, int bits, const std::string& value) {
  const int64_t displacement = routine_.body.instructions[site.instruction].operands[site.operand].value;
  return displacement != 0 ? text_.make(bits, sized("add.s", bits), value, displacement) : value;
}

std::string CheckWriter::address_at(const Site& site, int bits, bool wants_generic) {
  std::string address = displaced(site, bits, base_of(site, bits));
  if (!wants_generic || site.space != ptx::Space::shared) return address;
  return text_.make(64, "cvta.shared.u64", text_.make(64, "cvt.u64.u32", address));
}

std::string CheckWriter::bytes_needed(const Site& site, int bits) {
  if (!site.length) return std::to_string(site.needed);
  const std::string units =
      printer_.operand(routine_.body.instructions[site.instruction].operands[site.length->operand]);
  if (site.length->bits_per_unit == 8 && site.needed == 0)
    return bits == 32 ? units : text_.make(64, "cvt.u64.u32", units);
  const std::string more =
      text_.make(64, "shr.u64", text_.make(64, "mul.wide.u32", units, site.length->bits_per_unit), 3);
  const std::string all = text_.make(64, "add.u64", more, site.needed);
  return bits == 64 ? all : text_.make(32, "cvt.sat.u32.u64", all);
}

CheckWriter::Verdict CheckWriter::test_known_root(const Site& site, Root root, int bits) {
  const uint32_t needed = site.length ? 1 : site.needed;
  std::string start;
  std::string limit;
  if (root.kind == Root::Kind::argument) {
    const WindowRequest request{root.index, needed};
    const size_t window = std::ranges::find(twin_.windows, request) - twin_.windows.begin();
    const size_t offset = twin_.windows_offset() + sizeof(Window) * window;
    if (window == twin_.windows.size()) twin_.windows.push_back(request);
    start = text_.extra_word(offset + offsetof(Window, start));
    limit = text_.extra_word(offset + offsetof(Window, limit));
  } else {
    const Object& object = code_.objects()[root.index];
    start = printer_.address_of(root.index, bits, site.space == ptx::Space::generic);
    limit = std::to_string(object.size + 1 - std::min<uint64_t>(needed, object.size + 1));
    if (object.is_dynamic_shared()) {
      const std::string size = text_.make(32, "mov.u32", "%dynamic_smem_size");
      limit = text_.make(32, "max.s32", text_.make(32, "sub.s32", size, needed - 1), 0);
      if (bits == 64) limit = text_.make(64, "cvt.u64.u32", limit);
    }
  }
  // In this order, neighbouring accesses share the subtraction.
  const std::string offset =
      displaced(site, bits, text_.make(bits, sized("sub.s", bits), base_of(site, bits), start));
  std::string is_good = text_.make(1, sized("setp.lt.u", bits), offset, limit);
  if (site.length) {
    is_good = text_.make(1, sized("setp.le.and.u", bits), bytes_needed(site, bits),
                         text_.make(bits, sized("sub.s", bits), limit, offset), is_good);
  }
  return {is_good, bits == 64 ? offset : text_.make(64, "cvt.s64.s32", offset)};
}

// Reads and writes of unknown origin are often to two arrays, so each have bounds of their own.
CheckWriter::Found& CheckWriter::found_for(const Site& site, Root root) {
  const auto [entry, is_new] =
      found_.try_emplace({root, root.kind == Root::Kind::unknown && site.action != Action::read});
  if (is_new) entry->second = {text_.fresh(64), text_.fresh(64)};
  return entry->second;
}

CheckWriter::Verdict CheckWriter::test_by_look_up(const Site& site, Root root, const std::string& condition) {
  twin_.looks_up = true;
  const Found& found = found_for(site, root);
  const std::string address = address_at(site, site.space == ptx::Space::shared ? 32 : 64, true);
  const std::string needed = bytes_needed(site, 64);
  const std::string is_good = text_.fresh(1);
  const auto test = [&] {
    const std::string is_above = text_.make(1, "setp.ge.u64", address, found.start);
    const std::string room = text_.make(64, "sub.s64", found.end, address);
    text_.add("setp.ge.and.s64 {}, {}, {}, {};", is_good, room, needed, is_above);
  };
  test();
  const std::string away = text_.fresh_label();
  const std::string back = text_.fresh_label();
  const std::string is_missed = text_.make(1, "not.pred", is_good);
  text_.add("@{} bra {};\n{}:",
            condition.empty() ? is_missed : text_.make(1, "and.pred", is_missed, condition), away, back);
  const std::string hot = text_.take();
  text_.add("{}:", away);
  write_look_up(text_,
                {address, needed, root.kind == Root::Kind::loaded ? fmt::format("%r{}", root.index) : "0"},
                found.start, found.end);
  test();
  text_.add("bra {};", back);
  cold_ += text_.take();
  text_.append(hot);
  return {is_good, address};
}

// Returns a predicate that holds where the access is bad.
std::string CheckWriter::write_check(uint32_t site_index, const std::string& guard) {
  const Site& site = code_.sites()[site_index];
  const Check& check = plan_[site_index];
  const ptx::Operand& base = routine_.body.instructions[site.instruction].operands[site.operand].parts[0];
  const bool is_short =
      site.space == ptx::Space::shared ||
      (base.kind == ptx::Operand::Kind::reg && ptx::size_of(routine_.body.registers[base.index]) == 4);
  const int bits =
      is_short && site.space != ptx::Space::global && site.space != ptx::Space::generic ? 32 : 64;
  const std::string condition = condition_of(site, guard);
  // Without a test of its own, a shared or local address could not be told from its object's start.
  const bool gives_offset = check.root.kind == Root::Kind::object ||
                            (check.root.kind == Root::Kind::argument && check.tests_bounds);
  Verdict verdict = check.looks_up() ? test_by_look_up(site, check.root, condition)
                    : gives_offset
                        ? test_known_root(site, check.root, bits)
                        : Verdict{"", address_at(site, site.space == ptx::Space::shared ? 32 : 64, true)};
  if (!check.tests_bounds) verdict.is_good.clear();
  if (check.tests_alignment) {
    const std::string low =
        text_.make(bits, sized("and.b", bits), address_at(site, bits, false), site.alignment - 1);
    verdict.is_good = verdict.is_good.empty()
                          ? text_.make(1, sized("setp.eq.u", bits), low, 0)
                          : text_.make(1, sized("setp.eq.and.u", bits), low, 0, verdict.is_good);
  }
  std::string is_bad = text_.make(1, "not.pred", verdict.is_good);
  if (!condition.empty()) is_bad = text_.make(1, "and.pred", is_bad, condition);
  note_fault({.site = site_index, .root = check.root, .gives_offset = gives_offset}, is_bad,
             verdict.reported);
  return is_bad;
}

// A root that was loaded takes the next place, since the host cannot know it otherwise.
void CheckWriter::note_fault(Place place, const std::string& is_bad, const std::string& reported) {
  const uint32_t location = routine_.body.instructions[code_.sites()[place.site].instruction].location;
  const auto [slot, is_new] = slots_.try_emplace(
      {location, place.root.kind == Root::Kind::loaded ? Root() : place.root}, twin_.slots);
  if (is_new) ++twin_.slots;
  place.slot = slot->second;
  if (pending_.empty()) {
    pending_ = text_.make(32, "mov.b32", 0);
    first_place_ = twin_.places.size();
  }
  const size_t position = twin_.places.size() - first_place_;
  text_.add("@{0} or.b32 {1}, {1}, {2};\n@{0} st.local.b64 [wc_scratch+{3}], {4};", is_bad, pending_,
            1U << position, 8 * position, reported);
  twin_.places.push_back(place);
  if (place.root.kind != Root::Kind::loaded) return;
  text_.add("@{} st.local.b64 [wc_scratch+{}], %r{};", is_bad, 8 * position + 8, place.root.index);
  twin_.places.push_back(place);
}

void CheckWriter::end_stretch() {
  if (pending_.empty()) return;
  const std::string away = text_.fresh_label();
  const std::string back = text_.fresh_label();
  text_.add("@{} bra {};\n{}:", text_.make(1, "setp.ne.u32", pending_, 0), away, back);
  const std::string hot = text_.take();
  text_.add("{}:", away);
  write_report(text_, {std::exchange(pending_, {}), first_place_, faults_});
  text_.add("bra {};", back);
  cold_ += text_.take();
  text_.append(hot);
}

}  // namespace warpcheck::rewrite
