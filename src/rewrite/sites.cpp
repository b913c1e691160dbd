#include "rewrite/sites.hpp"

#include <algorithm>
#include <bit>

#include "ptx/analysis/access_roles.hpp"
#include "ptx/error.hpp"
#include "ptx/numbers.hpp"

namespace warpcheck::rewrite {
namespace {

using ptx::Operand;
using ptx::Space;

class SiteFinder {
 public:
  SiteFinder(const ptx::Body& body, const ptx::DefUse& def_use, Site place)
      : body_(body),
        def_use_(def_use),
        instruction_(body.instructions[place.instruction]),
        parts_(parts_of(instruction_.mnemonic)),
        site_(place) {}

  void add_to(std::vector<Site>& sites) {
    const std::string_view opcode = parts_[0];
    if (has("param") || has("param::entry") || has("param::func")) return;
    if (opcode == "cp") return add_copy(sites);
    if (opcode == "ld" || opcode == "ldu" || opcode == "st" || opcode == "atom" || opcode == "red") {
      if (has("async") || has("bulk")) return;
      describe_move();
    } else if (opcode == "ldmatrix" || opcode == "stmatrix") {
      describe_rows();
    } else if (opcode == "wmma" && (has("load") || has("store"))) {
      describe_tile();
    } else {
      return;
    }
    site_.operand = site_.action == Action::write || opcode == "red" ? 0 : 1;
    add(sites, space_at(0));
  }

 private:
  bool has(std::string_view part) const { return std::ranges::count(parts_, part) != 0; }

  // The nth space that the mnemonic names. A cluster's shared memory is another block's to check.
  std::optional<Space> space_at(int nth) const {
    for (const std::string_view part : parts_) {
      const auto space = ptx::space_named('.' + std::string(part.substr(0, part.find(':'))));
      if (space && nth-- == 0) return part == "shared::cluster" ? std::nullopt : space;
    }
    return Space::generic;
  }

  const Operand& operand(size_t index) const {
    if (index >= instruction_.operands.size()) throw ptx::Error(instruction_.mnemonic + " lacks an operand");
    return instruction_.operands[index];
  }

  void add(std::vector<Site>& sites, std::optional<Space> space) {
    if (operand(site_.operand).kind != Operand::Kind::address)
      throw ptx::Error(instruction_.mnemonic + " lacks an address");
    if (!space) return;
    site_.space = *space;
    sites.push_back(site_);
  }

  void describe_move() {
    site_.size = has("v2") ? 2 : has("v4") ? 4 : has("v8") ? 8 : 1;
    uint32_t element = 0;
    for (const std::string_view part : parts_) {
      if (const auto type = ptx::type_named('.' + std::string(part))) element = ptx::size_of(*type);
    }
    if (element == 0) throw ptx::Error(instruction_.mnemonic + " has no known type");
    site_.needed = site_.alignment = site_.size *= element;
    site_.action = parts_[0] == "st"             ? Action::write
                   : parts_[0].starts_with("ld") ? Action::read
                                                 : Action::update;
    if (instruction_.used_bytes != 0)
      site_.needed = std::min<uint32_t>(site_.size, std::bit_width(instruction_.used_bytes));
    if (site_.size == 4 && is_word_around_narrow_value()) site_.needed = 1;
  }

  // Atomics on bytes and shorts load and swap the word that the value lies in, whose address is made by a
  // mask.
  bool is_word_around_narrow_value() const {
    const bool swaps = has("cas") || (parts_[0] == "ld" && instruction_.operands.size() > 1 &&
                                      ptx::shares_address_with_swap(instruction_, body_, def_use_));
    return swaps && !operand(1).parts.empty() && is_rounded_down(operand(1).parts[0], 4);
  }

  bool is_rounded_down(const Operand& pointer, int depth) const {
    if (pointer.kind != Operand::Kind::reg || depth == 0) return false;
    return std::ranges::any_of(def_use_.definitions(pointer.index), [&](uint32_t index) {
      const ptx::Instruction& source = body_.instructions[index];
      const std::span inputs = std::span(source.operands).subspan(1);
      const std::string_view opcode = opcode_of(source);
      if (opcode == "and") return inputs.back().kind == Operand::Kind::integer;
      return (opcode == "mov" || opcode == "cvta" || opcode == "cvt" || opcode == "sub") &&
             std::ranges::any_of(inputs,
                                 [&](const Operand& input) { return is_rounded_down(input, depth - 1); });
    });
  }

  void describe_rows() {
    site_.action = parts_[0] == "stmatrix" ? Action::write : Action::read;
    site_.size = site_.needed = site_.alignment = 16;
    site_.lanes = std::min(32, (has("x4") ? 4 : has("x2") ? 2 : 1) * (has("m16n16") ? 16 : 8));
    site_.is_collective = true;
  }

  void describe_tile() {
    const auto shape = std::ranges::find_if(parts_, [](std::string_view part) {
      return part.starts_with('m') && part.find('k') != std::string_view::npos;
    });
    const auto [m, n, k] = ptx::numbers_in<3>(shape != parts_.end() ? *shape : "");
    const auto [bits] = ptx::numbers_in<1>(parts_.back());
    if (k == 0 || bits == 0) throw ptx::Error(instruction_.mnemonic + " has no known shape and type");
    uint32_t lines = has("b") ? k : m;
    uint32_t width = has("a") ? k : n;
    if (has("col")) std::swap(lines, width);
    site_.action = has("store") ? Action::write : Action::read;
    site_.size = site_.needed = lines * width * bits / 8;
    site_.alignment = std::max(bits / 8, 1U);
    site_.is_collective = true;
    if (instruction_.operands.size() < 3) return;
    site_.needed = width * bits / 8;
    set_length({2, (lines - 1) * bits});
  }

  void add_copy(std::vector<Site>& sites) {
    const bool is_bulk = has("bulk");
    if (is_bulk ? has("tensor") || has("prefetch") || instruction_.operands.size() < 3
                : !has("ca") && !has("cg"))
      return;
    site_.action = has("reduce") ? Action::update : Action::write;
    site_.alignment = is_bulk ? 16 : operand(2).value;
    if (!std::has_single_bit(site_.alignment)) throw ptx::Error(instruction_.mnemonic + " has no known size");
    set_length({2});
    site_.size = std::max(site_.needed, site_.alignment);
    // A copy from global memory that names no other block lands in its own.
    add(sites, is_bulk && space_at(1) == Space::global ? Space::shared : space_at(0));
    site_.action = Action::read;
    site_.operand = 1;
    if (!is_bulk && instruction_.operands.size() > (has("L2::cache_hint") ? 4 : 3)) {
      if (operand(3).kind == Operand::Kind::reg && body_.registers[operand(3).index] == ptx::Type::pred) {
        site_.waiver = 3;
      } else {
        site_.needed = 0;
        set_length({3});
        if (site_.needed == 0 && !site_.length) return;
      }
    }
    add(sites, space_at(1));
  }

  void set_length(Length length) {
    if (operand(length.operand).kind == Operand::Kind::integer) {
      site_.needed += operand(length.operand).value * length.bits_per_unit / 8;
    } else {
      site_.length = length;
    }
  }

  const ptx::Body& body_;
  const ptx::DefUse& def_use_;
  const ptx::Instruction& instruction_;
  std::vector<std::string_view> parts_;
  Site site_;
};

}  // namespace

std::vector<std::string_view> parts_of(std::string_view mnemonic) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= mnemonic.size(); start += parts.back().size() + 1)
    parts.push_back(mnemonic.substr(start, mnemonic.find('.', start) - start));
  return parts;
}

std::vector<Site> sites_in(const ptx::Body& body, const ptx::DefUse& def_use, uint32_t routine) {
  std::vector<Site> sites;
  for (uint32_t index = 0; index < body.instructions.size(); ++index) {
    if (std::ranges::count(body.instructions[index].operands, Operand::Kind::address, &Operand::kind) != 0)
      SiteFinder(body, def_use, {.routine = routine, .instruction = index}).add_to(sites);
  }
  return sites;
}

}  // namespace warpcheck::rewrite
