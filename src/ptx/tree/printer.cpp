#include "ptx/tree/printer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstring>

#include "ptx/tree/body_parser.hpp"
#include "ptx/tree/directive_parser.hpp"

namespace warpcheck::ptx::tree {
namespace {

// `write` takes any sequence of nodes, text and numbers, and there is one `put` for each kind of them.
class Printer {
 public:
  explicit Printer(const Module& module) : module_(module) {}

  std::string print() && {
    text_.reserve(module_.text().size());
    for (const Directive& directive : module_.directives()) write(directive, "\n");
    return std::move(text_);
  }

 private:
  struct Hexadecimal {
    uint64_t bits;
    size_t digits;
  };
  struct Displacement {
    int64_t bytes;
  };

  template <class... Pieces>
  void write(const Pieces&... pieces) {
    (put(pieces), ...);
  }

  template <class Item>
  void write_list(std::string_view opener, const std::vector<Item>& items, std::string_view closer,
                  std::string_view separator = ", ") {
    write(opener);
    for (const Item& item : items) write(&item == items.data() ? "" : separator, item);
    write(closer);
  }

  void put(std::string_view text) { text_ += text; }
  void put(std::integral auto number) { text_ += std::to_string(number); }
  template <class... Nodes>
  void put(const std::variant<Nodes...>& any) {
    std::visit([this](const auto& node) { this->put(node); }, any);
  }

  // Constants.

  void put(Hexadecimal number) {
    std::array<char, 16> digits{};
    const std::string_view used(
        digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number.bits, 16).ptr);
    text_.append(std::max(number.digits, used.size()) - used.size(), '0');
    write(used);
  }

  // A negative one comes out as "+-4", which is how PTX spells it.
  void put(Displacement displacement) {
    if (displacement.bytes != 0) write("+", displacement.bytes);
  }

  void put(Constant constant) {
    switch (constant.kind) {
      case Constant::Kind::s64:
        return write(static_cast<int64_t>(constant.bits));
      case Constant::Kind::u64:
        return write(constant.bits);
      case Constant::Kind::f32:
        return write("0f", Hexadecimal{constant.bits, 8});
      case Constant::Kind::f64:
        return write("0d", Hexadecimal{constant.bits, 16});
    }
  }

  // Declarations.

  void put(Linkage linkage) {
    constexpr auto kNames =
        std::to_array<std::string_view>({"", ".visible ", ".weak ", ".common ", ".extern "});
    write(kNames.at(static_cast<size_t>(linkage)));
  }

  void put(const Storage& storage) {
    write(storage.space ? keyword_of(*storage.space) : ".reg");
    if (storage.is_managed) write(" .attribute(.managed)");
    if (storage.alignment != 0) write(" .align ", storage.alignment);
    if (storage.vector_length != 1) write(" .v", storage.vector_length);
    write(" ", name_of(storage.type));
    if (!storage.pointee) return;
    write(" .ptr");
    if (storage.pointee->space != Space::generic) write(" ", keyword_of(storage.pointee->space));
    if (storage.pointee->alignment != 0) write(" .align ", storage.pointee->alignment);
  }

  void put(const Relocation& relocation) {
    const bool is_masked = relocation.size == 1;
    if (is_masked) write("0x", Hexadecimal{uint64_t{0xFF} << relocation.shift, 2}, "(");
    relocation.generic ? write("generic(", relocation.symbol, ")") : write(relocation.symbol);
    write(Displacement{relocation.addend}, is_masked ? ")" : "");
  }

  static Constant element_at(const std::byte* bytes, Type type) {
    const uint32_t size = std::min(size_of(type), 8U);
    uint64_t bits = 0;
    std::memcpy(&bits, bytes, size);
    if (type == Type::f32) return {Constant::Kind::f32, bits};
    if (type == Type::f64) return {Constant::Kind::f64, bits};
    if (!is_signed(type)) return {Constant::Kind::u64, bits};
    const uint32_t unused = 64 - 8 * size;
    return {Constant::Kind::s64, static_cast<uint64_t>(static_cast<int64_t>(bits << unused) >> unused)};
  }

  void write_initializer(const Initializer& initializer, Type type) {
    write(initializer.has_braces ? " = {" : " = ");
    auto relocation = initializer.relocations.begin();
    for (size_t offset = 0; offset < initializer.bytes.size(); offset += size_of(type)) {
      if (offset != 0) write(", ");
      const bool is_address = relocation != initializer.relocations.end() && relocation->offset == offset;
      is_address ? write(*relocation++) : write(element_at(&initializer.bytes[offset], type));
    }
    if (initializer.has_braces) write("}");
  }

  void write_declarator(const Declarator& declarator, Type type) {
    write(" ", declarator.name);
    if (declarator.count) write("<", *declarator.count, ">");
    for (const auto& dimension : declarator.dimensions) dimension ? write("[", *dimension, "]") : write("[]");
    if (declarator.initializer) write_initializer(*declarator.initializer, type);
  }

  void put(const Declaration& declaration) {
    write(declaration.linkage, declaration.storage);
    for (const Declarator& declarator : declaration.declarators) {
      if (&declarator != declaration.declarators.data()) write(",");
      write_declarator(declarator, declaration.storage.type);
    }
    write(";");
  }

  void put(const Parameter& parameter) {
    write(parameter.storage);
    write_declarator(parameter.declarator, parameter.storage.type);
  }

  void put(const Pragma& pragma) { write_list(".pragma ", pragma.strings, ";"); }

  void put(const Attribute& attribute) {
    write(attribute.name);
    if (!attribute.numbers.empty()) write_list(" ", attribute.numbers, "");
  }

  void put(const Signature& signature) {
    if (!signature.results.empty()) write_list("(", signature.results, ") ");
    write(signature.name);
    write_list("(", signature.parameters, ")");
    for (const auto& directive : signature.directives) write(" ", directive);
  }

  // Statements.

  void put(const Operand& operand) {
    switch (operand.kind) {
      case Operand::Kind::name:
        if (operand.sign != 0) text_ += operand.sign;
        write(operand.name, operand.selector);
        if (operand.displacement) write("+", *operand.displacement);
        return;
      case Operand::Kind::constant:
        return write(operand.constant);
      case Operand::Kind::address:
        return write_list("[", operand.parts, "]");
      case Operand::Kind::vector:
        return write_list("{", operand.parts, "}");
      case Operand::Kind::list:
        return write_list("(", operand.parts, ")");
      case Operand::Kind::pair:
        return write_list("", operand.parts, "", "|");
    }
  }

  void put(const Instruction& instruction) {
    if (instruction.guard)
      write(instruction.guard->is_negated ? "@!" : "@", instruction.guard->predicate, " ");
    write(std::string_view(instruction.mnemonic));
    write_list(instruction.operands.empty() ? "" : " ", instruction.operands, ";");
  }

  void put(const Label& label) { write(label.name, ":"); }

  void put(const SourcePosition& position) { write(position.file, " ", position.line, " ", position.column); }

  void put(const Location& location) {
    write(".loc ", location.position);
    if (const auto& inlining = location.inlining) {
      write(", function_name ", inlining->function_label, Displacement{inlining->displacement},
            ", inlined_at ", inlining->caller);
    }
  }

  void put(const CallPrototype& prototype) {
    write(prototype.label, ": .callprototype ", prototype.signature, ";");
  }

  void put(const TargetList& list) {
    write(list.label);
    write_list(list.is_for_calls ? ": .calltargets " : ": .branchtargets ", list.targets, ";");
  }

  void put(const Block& block) {
    write("{\n");
    ++depth_;
    for (const Statement& statement : block.statements) {
      text_.append(std::holds_alternative<Label>(statement.node) ? depth_ - 1 : depth_, '\t');
      write(statement.node, "\n");
    }
    text_.append(--depth_, '\t');
    write("}");
  }

  // The module's directives.

  void put(const Version& version) { write(".version ", version.number); }
  void put(const Target& target) { write_list(".target ", target.names, ""); }
  void put(const AddressSize& size) { write(".address_size ", size.bits); }
  void put(const Alias& alias) { write(".alias ", alias.name, ", ", alias.aliasee, ";"); }

  void put(const File& file) {
    write(".file ", file.index);
    write_list(" ", file.path, "", " ");
    for (const uint64_t number : file.time_and_size) write(", ", number);
  }

  void put(const Function& function) {
    write(function.linkage, function.is_kernel ? ".entry " : ".func ", function.signature);
    if (!function.is_definition()) return write(";");
    write("\n");
    function.body ? write(*function.body) : write(parse_body(module_.text(), function.body_text));
  }

  void put(const Datum& datum) {
    if (datum.label.empty()) return write(datum.addend);
    write(datum.label, datum.base.empty() ? "" : "-", datum.base,
          Displacement{static_cast<int64_t>(datum.addend.bits)});
  }

  void put(const Data& data) {
    write(name_of(data.type));
    write_list(" ", data.values, "");
  }

  void put(const Section& section) {
    write(".section ", section.name, "\n{\n");
    const auto write_entry = [this](const SectionEntry& entry) { write(entry, "\n"); };
    if (section.entries) {
      std::ranges::for_each(*section.entries, write_entry);
    } else {
      for_each_entry(module_.text(), section, write_entry);
    }
    write("}");
  }

  const Module& module_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string print(const Module& module) { return Printer(module).print(); }

}  // namespace warpcheck::ptx::tree
