// The table of supported instructions. It drives validation, decoding and the list in the manual.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace warpcheck::machine {

class Lowering;

struct Form {
  // An opcode, then groups of alternatives; those in brackets may be left out: "add [.rn|.rz] [.ftz] .f32".
  // Types must come in the order given, other modifiers in any.
  std::string pattern;
  std::function<void(Lowering&)> lower;
};

class Forms {
 public:
  static const Forms& all();

  void add(std::string pattern, std::function<void(Lowering&)> lower);

  // The first form that matches, or null.
  const Form* find(std::string_view mnemonic) const;
  const std::map<std::string, std::vector<Form>, std::less<>>& by_opcode() const { return by_opcode_; }

 private:
  std::map<std::string, std::vector<Form>, std::less<>> by_opcode_;
};

// {".rn", ".f32"} for "add.rn.f32".
std::vector<std::string_view> modifiers_of(std::string_view mnemonic);

}  // namespace warpcheck::machine
