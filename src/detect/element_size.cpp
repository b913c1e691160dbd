#include "detect/element_size.hpp"

#include "detect/target.hpp"
#include "ptx/analysis/index_scale.hpp"
#include "report/names.hpp"

namespace warpcheck::detect {
namespace {

// The size of the largest type that the writer's arguments point to, or 0 unless all are built in.
uint32_t declared_size(const Writer& writer) {
  const std::vector<std::string> types = report::signature_of(writer.kernel->function().name).parameters;
  if (types.size() != writer.kernel->parameters().size()) return 0;
  uint32_t largest = 0;
  for (const uint32_t argument : writer.arguments) {
    const uint32_t size = pointee_size(types[argument]);
    if (size == 0) return 0;
    largest = std::max(largest, size);
  }
  return largest;
}

std::optional<ElementSize> suggested_by(const Writer& writer) {
  // A pointer to bytes is often cast to something else, unless bytes are what is stored.
  const uint32_t declared = declared_size(writer);
  if (declared > 1) return ElementSize{declared, false};
  const ptx::Instruction* store = writer.site->instruction;
  const ptx::Operand* pointer = store != nullptr ? ptx::accessed_pointer(*store) : nullptr;
  const uint64_t scale = pointer != nullptr ? ptx::index_scale_of(*pointer, *writer.site->code->body) : 0;
  if (scale != 0) return ElementSize{std::max<uint64_t>(scale, writer.size), true};
  if (declared == 1 && writer.size == 1) return ElementSize{1, false};
  return std::nullopt;
}

}  // namespace

Writer Writer::of(const machine::Access& store) {
  const Launch& launch = store.warp.block().launch();
  Writer writer{&launch.kernel(), store.op.site, store.mode.size};
  for (uint32_t index = 0; index < launch.parameter_regions().size(); ++index) {
    uint64_t pointer = 0;
    if (launch.kernel().parameters()[index].size != sizeof pointer) continue;
    std::memcpy(&pointer, launch.parameter_regions()[index].data, sizeof pointer);
    if (store.region->contains(pointer, 1)) writer.arguments.push_back(index);
  }
  return writer;
}

std::optional<ElementSize> element_size_of(std::span<const Writer> writers) {
  if (writers.empty()) return std::nullopt;
  ElementSize largest;
  for (const Writer& writer : writers) {
    const std::optional<ElementSize> size = suggested_by(writer);
    if (!size) return std::nullopt;
    largest = {std::max(largest.bytes, size->bytes), largest.may_be_struct || size->may_be_struct};
  }
  return largest;
}

}  // namespace warpcheck::detect
