#include "detect/nonfinite.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace warpcheck::detect {

void Nonfinite::on_nonfinite(const Place& place, double result, std::span<const double> operands) {
  reporter_.note(place, Kind::non_finite, line_of(place), [&](Finding& finding) {
    const std::string& mnemonic = place.op.site->instruction->mnemonic;
    finding.subject = "non-finite";
    const bool are_finite =
        std::ranges::all_of(operands, [](double operand) { return std::isfinite(operand); });
    finding.message =
        fmt::format("`{}` makes {} from {}", mnemonic, std::isnan(result) ? "a NaN" : "an infinity",
                    are_finite ? "finite operands" : "an infinity");
    const bool is_product = mnemonic.find("mma.") != std::string::npos;
    finding.notes.push_back(
        fmt::format("{}: {:g}", is_product ? "the largest operand" : "operands", fmt::join(operands, ", ")));
    if (is_product && are_finite) finding.help = "scale the inputs down, or accumulate in a wider type";
    finding.details["instruction"] = mnemonic;
  });
}

}  // namespace warpcheck::detect
