// PTX as it was written: every directive and statement, in source order. Only comments, spacing and the
// spelling of constants are lost. Names are not resolved here, and they are views into text that the
// tree::Module keeps alive.
#pragma once

#include <list>
#include <string>
#include <variant>
#include <vector>

#include "ptx/constants.hpp"

namespace warpcheck::ptx::tree {

// Declarations.

// `.ptr .global .align 16` on a kernel's parameter.
struct Pointee {
  Space space = Space::generic;
  uint32_t alignment = 0;  // 0 if none is given.
};

// What comes before the names in a declaration: `.shared .align 16 .v4 .f32`.
struct Storage {
  std::optional<Space> space;  // Empty for `.reg`.
  Type type = Type::b8;
  uint32_t vector_length = 1;
  uint32_t alignment = 0;  // 0 if none is given.
  bool is_managed = false;
  std::optional<Pointee> pointee;
};

// The values are packed as in memory, because a table can have millions of them.
struct Initializer {
  bool has_braces = false;
  std::vector<std::byte> bytes;
  std::vector<Relocation> relocations;  // In order of offset. Each stands in for the element there.
};

// One name in a declaration: `%r<9>` or `table[2] = {1, 2}`.
struct Declarator {
  std::string_view name;
  std::optional<uint32_t> count;                    // `%r<9>` declares %r0 to %r8.
  std::vector<std::optional<uint64_t>> dimensions;  // An empty one is `[]`.
  std::optional<Initializer> initializer;
};

// Declares variables or registers.
struct Declaration {
  Linkage linkage = Linkage::internal;
  Storage storage;
  std::vector<Declarator> declarators;
};

struct Parameter {
  Storage storage;
  Declarator declarator;
};

struct Pragma {
  std::vector<std::string_view> strings;  // With their quotes.
};

// A directive between a function's parameters and its body: `.maxntid 64, 1, 1` or `.noreturn`.
struct Attribute {
  std::string_view name;
  std::vector<uint32_t> numbers;
};

struct Signature {
  std::vector<Parameter> results;
  std::string_view name;
  std::vector<Parameter> parameters;
  std::vector<std::variant<Attribute, Pragma>> directives;
};

// The statements of a function's body.

struct Operand {
  enum class Kind : uint8_t {
    name,  // A register, variable, function or label, or `_`.
    constant,
    address,  // [parts]. Only texture and surface instructions have more than one part.
    vector,   // {parts}
    list,     // (parts), in a call
    pair,     // parts[0]|parts[1]
  };

  Kind kind = Kind::name;
  char sign = 0;  // '!' or '-' before a name, or 0.
  std::string_view name;
  std::string_view selector;  // After a name: ".x" or ".b0".
  // The 8 of `%rd1+8`. A written `+0` is kept, because with -G ptxas makes other code without it.
  std::optional<int64_t> displacement;
  Constant constant;
  std::vector<Operand> parts;
};

struct Guard {
  std::string_view predicate;
  bool is_negated = false;
};

struct Instruction {
  std::optional<Guard> guard;
  std::string mnemonic;  // "ld.global.u32"
  std::vector<Operand> operands;
};

struct Label {
  std::string_view name;
};

struct SourcePosition {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;

  auto operator<=>(const SourcePosition&) const = default;
};

// A `.loc` directive. It holds for the instructions that follow it.
struct Location {
  struct Inlining {
    std::string_view function_label;  // Where the inlined function's name is in the section .debug_str.
    int64_t displacement = 0;
    SourcePosition caller;
  };

  SourcePosition position;
  std::optional<Inlining> inlining;
};

// `label: .callprototype (.param .b32 _) _ (.param .b64 _);`
struct CallPrototype {
  std::string_view label;
  Signature signature;
};

// `label: .branchtargets first, second;` or the same with `.calltargets`.
struct TargetList {
  std::string_view label;
  bool is_for_calls = false;
  std::vector<std::string_view> targets;
};

struct Statement;

// The statements between two braces. They are a list so that inserting one moves no other.
struct Block {
  std::list<Statement> statements;
};

struct Statement {
  std::variant<Instruction, Label, Location, Declaration, Pragma, CallPrototype, TargetList, Block> node;
};

// The directives of a module.

struct Version {
  std::string_view number;  // "8.0"
};

struct Target {
  std::vector<std::string_view> names;  // "sm_80" and "debug"
};

struct AddressSize {
  uint32_t bits = 0;
};

struct File {
  uint32_t index = 0;
  std::vector<std::string_view> path;  // With quotes. Clang gives the folder and the name as two strings.
  std::vector<uint64_t> time_and_size;
};

struct Alias {
  std::string_view name;
  std::string_view aliasee;
};

// A definition, or a prototype if it has neither a body nor the text of one.
struct Function {
  Linkage linkage = Linkage::internal;
  bool is_kernel = false;
  Signature signature;
  std::string_view body_text;  // With its braces. It is ignored once `body` is set.
  std::optional<Block> body;   // Module::body_of() parses it on first use.

  bool is_definition() const { return body || !body_text.empty(); }
};

// One value in a section: `label - base + addend`, where either name may be absent.
struct Datum {
  std::string_view label;
  std::string_view base;
  Constant addend;
};

// `.b8 1, 2, 3`
struct Data {
  Type type = Type::b8;
  std::vector<Datum> values;
};

using SectionEntry = std::variant<Label, Data>;

// Debug information.
struct Section {
  std::string_view name;
  std::string_view text;                             // With its braces. It is ignored once `entries` is set.
  std::optional<std::vector<SectionEntry>> entries;  // Module::entries_of() parses them on first use.
};

using Directive =
    std::variant<Version, Target, AddressSize, File, Pragma, Alias, Declaration, Function, Section>;

}  // namespace warpcheck::ptx::tree
