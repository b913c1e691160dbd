// What texture and surface instructions share: a handle and coordinates, in brackets.
#pragma once

#include "machine/isa/access_mode.hpp"
#include "machine/texture.hpp"

namespace warpcheck::machine::isa {

struct Geometry {
  uint8_t axes = 1;
  bool is_layered = false;  // The layer comes before the coordinates.
  bool is_cube = false;
};

inline Geometry geometry_of(const Lowering& l) {
  constexpr auto kGeometries =
      std::to_array<Geometry>({{1}, {2}, {3}, {1, true}, {2, true}, {3, false, true}, {3, true, true}});
  return kGeometries.at(l.choice({".1d", ".2d", ".3d", ".a1d", ".a2d", ".cube", ".acube"}));
}

// Appends the first elements of a vector. The rest only pad it.
inline void append_inputs(Lowering& l, const ptx::Operand& vector, size_t first, size_t count, Type type,
                          std::vector<Value>& inputs) {
  const std::vector<ptx::Operand> parts =
      vector.kind == ptx::Operand::Kind::vector ? vector.parts : std::vector{vector};
  if (parts.size() < first + count) Lowering::refuse("its vector has the wrong length");
  for (const ptx::Operand& part : std::span(parts).subspan(first, count))
    inputs.push_back(l.input(part, type));
}

inline Value handle_in(Lowering& l, const ptx::Operand& brackets, size_t parts) {
  if (brackets.kind != ptx::Operand::Kind::address || brackets.parts.size() != parts ||
      brackets.parts[0].kind != ptx::Operand::Kind::reg) {
    Lowering::refuse("only texture and surface objects are supported, not references or separate samplers");
  }
  return l.input(brackets.parts[0], Type::b64);
}

// The handle, the layer or else zero, and the coordinates.
inline std::vector<Value> inputs_in(Lowering& l, const ptx::Operand& brackets, Type coordinate_type) {
  const Geometry geometry = geometry_of(l);
  std::vector<Value> inputs{handle_in(l, brackets, 2)};
  if (geometry.is_layered) {
    append_inputs(l, brackets.parts[1], 0, 1, Type::b32, inputs);
  } else {
    inputs.push_back(l.constant(0, Type::b32));
  }
  append_inputs(l, brackets.parts[1], geometry.is_layered ? 1 : 0, geometry.axes, coordinate_type, inputs);
  return inputs;
}

template <class... Parameters, class... Arguments>
void notify(const Warp& warp, void (TextureObserver::*event)(Parameters...), const Arguments&... arguments) {
  for (Observer* observer : warp.block().launch().machine().observers) {
    if (auto* interested = dynamic_cast<TextureObserver*>(observer)) (interested->*event)(arguments...);
  }
}

// Calls `visit` with each object that the active lanes name, and with only those lanes active. A bad handle
// is reported, and gives null. The inputs begin with the handle, and must all be defined.
template <class Visit>
void for_each_texture(const Op& op, Warp& warp, std::span<const Value> inputs, bool wants_surface,
                      Visit visit) {
  for (size_t index = 0; index < inputs.size() && warp.frame().shadow.any(); ++index)
    require_defined(op, warp, inputs[index], Use::address);
  const uint64_t* handles = warp.lanes<uint64_t>(inputs[0].slot);
  for (Lanes rest = warp.active(); rest != 0;) {
    const uint64_t handle = handles[first_lane(rest)];
    const Lanes alike = lanes_where(rest, [&](int lane) { return handles[lane] == handle; });
    rest &= ~alike;
    const Warp::View view(warp, warp.frame(), alike);
    const Texture* texture = find_texture(handle);
    const bool is_usable =
        texture != nullptr && !texture->destroyed_at && texture->is_surface == wants_surface;
    if (!is_usable) notify(warp, &TextureObserver::on_bad_handle, warp.place(op), handle, wants_surface);
    visit(is_usable ? texture : nullptr);
  }
}

}  // namespace warpcheck::machine::isa
