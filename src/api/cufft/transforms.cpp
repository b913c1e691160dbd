// Making plans and carrying them out. The CPU device needs no work area.
#include <fmt/format.h>

#include "api/cufft/plan.hpp"
#include "device/memory/allocations.hpp"

namespace warpcheck::math::fft {
namespace {

constexpr int kForward = -1;
constexpr int kInverse = 1;

struct Plan {
  StreamHandle stream;
  std::optional<Shape> shape;
};

Handle<Plan> handle_of(int plan) { return {static_cast<uintptr_t>(plan)}; }
Plan& plan_at(Request& request, int plan) { return request.object("plan", handle_of(plan)); }
int new_plan(Request& request, std::optional<Shape> shape) {
  return static_cast<int>(request.objects<Plan>().add(Plan{.shape = std::move(shape)}).value);
}

void make_plan(Request& request, int handle, const Shape& shape, size_t* work_size) {
  Plan& plan = plan_at(request, handle);
  if (plan.shape) request.reject(kInvalidPlan, "argument `plan` has been made already");
  plan.shape = shape;
  if (work_size != nullptr) *work_size = 0;
}

Shape shape_1d(Request& request, int nx, Kind kind, int batch) {
  return checked(request, {types_of(request, kind), {nx}, batch});
}
Shape shape_2d(Request& request, int nx, int ny, Kind kind) {
  return checked(request, {types_of(request, kind), {nx, ny}});
}
Shape shape_3d(Request& request, int nx, int ny, int nz, Kind kind) {
  return checked(request, {types_of(request, kind), {nx, ny, nz}});
}

template <class Integer>
Shape shape_of_types(Request& request, int rank, Integer* n, Integer* inembed, Integer istride, Integer idist,
                     Type from, Integer* onembed, Integer ostride, Integer odist, Type to, Integer batch) {
  if (rank < 1 || rank > 3) request.reject_value(fmt::format("argument `rank` is {}", rank));
  request.require_given("n", n);
  const auto list = [&](Integer* sizes) {
    return std::vector<int64_t>(sizes, sizes + (sizes != nullptr ? rank : 0));
  };
  return checked(
      request,
      {{from, to}, list(n), batch, {list(inembed), istride, idist}, {list(onembed), ostride, odist}});
}

template <class Integer>
Shape shape_many(Request& request, int rank, Integer* n, Integer* inembed, Integer istride, Integer idist,
                 Integer* onembed, Integer ostride, Integer odist, Kind kind, Integer batch) {
  const auto [from, to] = types_of(request, kind);
  return shape_of_types(request, rank, n, inembed, istride, idist, from, onembed, ostride, odist, to, batch);
}

// Each way to state a shape has a call that makes a plan of it, and one that only asks for its work area.
// They take the shape's parameters, and then those in `More`.
template <auto ShapeOf, class... More, class... Parameters>
void add_two_step_calls(Calls& calls, const std::string& prefix, const std::string& ending,
                        Shape (* /*signature*/)(Request&, Parameters...)) {
  calls.add(prefix + "MakePlan" + ending,
            [](Request& request, int plan, Parameters... arguments, size_t* work_size, More... /*more*/) {
              plan_at(request, plan);
              make_plan(request, plan, ShapeOf(request, arguments...), work_size);
            });
  calls.add(prefix + "GetSize" + ending,
            [](Request& request, int plan, Parameters... arguments, size_t* work_size, More... /*more*/) {
              plan_at(request, plan);
              ShapeOf(request, arguments...);
              request.given("workSize", work_size) = 0;
            });
}

template <auto ShapeOf, class... Parameters>
void add_plan_calls(Calls& calls, const std::string& ending, Shape (*signature)(Request&, Parameters...)) {
  add_two_step_calls<ShapeOf>(calls, "cufft", ending, signature);
  calls.add("cufftPlan" + ending, [](Request& request, int* plan, Parameters... arguments) {
    int& place = request.given("plan", plan);
    place = new_plan(request, ShapeOf(request, arguments...));
  });
  calls.add("cufftEstimate" + ending, [](Request& request, Parameters... arguments, size_t* work_size) {
    ShapeOf(request, arguments...);
    request.given("workSize", work_size) = 0;
  });
}

void run_transform(device::CheckedMemory& memory, const Signal& from, const Signal& to, bool is_inverse) {
  const bool is_in_place = from.operand.pointer == to.operand.pointer;
  transform(memory, from, to, is_inverse);
  if (const auto [entries, distance] = to.operand.steps.back(); entries > 1) {
    std::array results{to.operand, to.operand};
    for (detect::Operand& result : results) result.steps.pop_back();
    results[1].first = distance;
    memory.keep_results_apart(results);
  }
  if (is_in_place) return;
  memory.keep_apart(to.operand, from.operand);
  // cuFFT may use the input of a transform to real numbers as its scratch memory, and does with several
  // dimensions.
  const auto outer = std::span(from.operand.steps).subspan(1, from.operand.steps.size() - 2);
  const bool has_several = std::ranges::any_of(outer, [](const auto& step) { return step.count > 1; });
  if (is_complex(to.type) || !has_several || memory.has_faulted()) return;
  detect::Operand overwritten = from.operand;
  overwritten.name = "the overwritten input";
  memory.write(from.operand, {memory.new_origin(overwritten)});
}

void execute(Request& request, int handle, std::optional<Kind> kind, const void* input, const void* output,
             int direction) {
  request.computes();
  const Plan& plan = plan_at(request, handle);
  if (!plan.shape) request.reject(kInvalidPlan, "argument `plan` has been created, but not made");
  const Shape& shape = *plan.shape;
  const auto [from, to] = shape.types;
  if (kind && types_of(request, *kind) != shape.types) {
    request.tolerate(report::Severity::error, fmt::format("argument `plan` is for a transform from {} to {}",
                                                          name_of(from), name_of(to)));
    direction = kForward;
  }
  for (const auto& [name, pointer] : {std::pair("idata", input), {"odata", output}}) {
    if (const uint32_t alignment = 2 * size_of(real_type(from)); device::address_of(pointer) % alignment != 0)
      request.reject_value(fmt::format("argument `{}` is not aligned to {} bytes, as even real data must be",
                                       name, alignment));
  }

  if (from == to && direction != kForward && direction != kInverse)
    request.reject_value(fmt::format("argument `direction` is {}", direction));
  request.submit_work(
      plan.stream, [source = signal_of(shape, false, "idata", input, input == output),
                    target = signal_of(shape, true, "odata", output, input == output),
                    is_inverse = from == to ? direction == kInverse : !is_complex(to)](
                       device::CheckedMemory& memory) { run_transform(memory, source, target, is_inverse); });
}

constexpr Variant executing(const char* letters, Kind kind) {
  return {.letters = letters, .flavour = static_cast<int>(kind)};
}

void add_calls(Calls& calls) {
  calls.add("cufftCreate", [](Request& request, int* plan) {
    request.given("plan", plan) = new_plan(request, std::nullopt);
  });
  calls.add("cufftDestroy", [](Request& request, int plan) {
    plan_at(request, plan);
    request.objects<Plan>().remove(handle_of(plan));
    request.wait_as_freeing_does();
  });
  calls.add("cufftSetStream",
            [](Request& request, int plan, StreamHandle stream) { plan_at(request, plan).stream = stream; });
  calls.add("cufftSetAutoAllocation",
            [](Request& request, int plan, int /*allocates*/) { plan_at(request, plan); });
  calls.add("cufftSetWorkArea", [](Request& request, int plan, void* /*area*/) { plan_at(request, plan); });
  calls.add("cufftGetSize", [](Request& request, int plan, size_t* work_size) {
    plan_at(request, plan);
    request.given("workSize", work_size) = 0;
  });

  add_plan_calls<shape_1d>(calls, "1d", shape_1d);
  add_plan_calls<shape_2d>(calls, "2d", shape_2d);
  add_plan_calls<shape_3d>(calls, "3d", shape_3d);
  add_plan_calls<shape_many<int>>(calls, "Many", shape_many<int>);
  add_two_step_calls<shape_many<long long>>(calls, "cufft", "Many64", shape_many<long long>);
  add_two_step_calls<shape_of_types<long long>, Type>(calls, "cufftXt", "Many", shape_of_types<long long>);

  calls.add("cufftExec?", std::array{executing("C2C", Kind::c2c), executing("Z2Z", Kind::z2z)},
            [](Request& request, int plan, void* input, void* output, int direction) {
              execute(request, plan, static_cast<Kind>(request.flavour()), input, output, direction);
            });
  calls.add("cufftExec?",
            std::array{executing("R2C", Kind::r2c), executing("C2R", Kind::c2r), executing("D2Z", Kind::d2z),
                       executing("Z2D", Kind::z2d)},
            [](Request& request, int plan, void* input, void* output) {
              execute(request, plan, static_cast<Kind>(request.flavour()), input, output, 0);
            });
  calls.add("cufftXtExec", [](Request& request, int plan, void* input, void* output, int direction) {
    execute(request, plan, std::nullopt, input, output, direction);
  });
}

const char* name_of_status(int status) {
  switch (status) {
    case kInvalidPlan:
      return "CUFFT_INVALID_PLAN";
    case kInvalidType:
      return "CUFFT_INVALID_TYPE";
    case kInvalidValue:
      return "CUFFT_INVALID_VALUE";
    case kInternalError:
      return "CUFFT_INTERNAL_ERROR";
    case kInvalidSize:
      return "CUFFT_INVALID_SIZE";
    case kNotSupported:
      return "CUFFT_NOT_SUPPORTED";
    default:
      return "CUFFT_EXEC_FAILED";
  }
}

}  // namespace
}  // namespace warpcheck::math::fft

namespace warpcheck::math {

const Library kCufft{
    .title = "cuFFT",
    .marker = "cufftDestroy",
    .functions = "cufft[A-Z]*",
    .harmless = "cufftGetVersion cufftGetProperty",
    .statuses = {fft::kInvalidPlan, fft::kInvalidValue, fft::kNotSupported, fft::kExecFailed,
                 fft::name_of_status},
    .add_calls = fft::add_calls,
};

}  // namespace warpcheck::math
