#include "detect/texture_faults.hpp"

#include <fmt/format.h>

#include "report/text.hpp"

namespace warpcheck::detect {

void TextureFaults::on_bad_handle(const Place& place, uint64_t handle, bool wants_surface) {
  const machine::Texture* texture = machine::find_texture(handle);
  const bool is_destroyed = texture != nullptr && texture->destroyed_at;
  const Kind kind = is_destroyed ? Kind::use_after_free : Kind::invalid_address;
  reporter_.note(place, kind, line_of(place), [&](Finding& finding) {
    const char* wanted = wants_surface ? "surface" : "texture";
    finding.subject = wanted;
    if (texture == nullptr) {
      finding.message =
          fmt::format("use of {:#x} as a {} object, though none has that handle", handle, wanted);
      return;
    }
    finding.related.push_back({"created", reporter_.stack_of(texture->made_at)});
    if (texture->destroyed_at) {
      finding.message = fmt::format("use of a {} object that has been destroyed", wanted);
      finding.related.push_back({"destroyed", reporter_.stack_of(*texture->destroyed_at)});
    } else {
      finding.message =
          fmt::format("use of a {} object as a {}", wants_surface ? "texture" : "surface", wanted);
    }
  });
}

void TextureFaults::on_outside_surface(const Place& place, const machine::Texture& surface, bool writes,
                                       uint32_t size, std::array<int64_t, 3> coordinates) {
  reporter_.note(place, Kind::out_of_bounds, hash_of(line_of(place), writes), [&](Finding& finding) {
    const auto [x, y, z] = coordinates;
    const auto [width, height, depth] = surface.levels[0].extent;
    const int64_t row_size = width * surface.format.size();
    finding.subject = writes ? "write" : "read";
    finding.message =
        fmt::format("{} of {} outside a surface", finding.subject, report::counted(size, "byte"));
    std::string note = fmt::format("byte {} of a row of {}", x, report::grouped(row_size));
    if (height > 1 || y != 0) note += fmt::format(", row {} of {}", y, report::grouped(height));
    if (depth > 1 || z != 0)
      note += fmt::format(", {} {} of {}", surface.dimensions == 3 ? "slice" : "layer", z,
                          report::grouped(depth));
    finding.notes.push_back(std::move(note));
    finding.details["access"] = finding.subject;
    finding.details["size"] = int64_t{size};
    finding.related.push_back({"created", reporter_.stack_of(surface.made_at)});
  });
}

}  // namespace warpcheck::detect
