// The behavioural suite's OpenCL back end, and tests of what only OpenCL has. They use the first device,
// and run in this folder.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include <CL/opencl.hpp>

#include <warpcheck/gtest.hpp>
#include <warpcheck/opencl.hpp>

#include "../support.hpp"
#include "backend.hpp"

namespace {

namespace ocl = wc::opencl;
using ints = std::vector<int>;

struct session {
  cl::Context context{CL_DEVICE_TYPE_ALL};
  cl::Device device = context.getInfo<CL_CONTEXT_DEVICES>().front();
  cl::CommandQueue queue{context, device};
  cl::Buffer out;
};

// Never destroyed, since a driver may shut down first.
session& the() {
  static session& instance = *new session;
  return instance;
}

cl::Buffer buffer_of(ints values) {
  return {the().context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(int), values.data()};
}

const cl::Program& own_program() {
  static const auto& program = *new cl::Program(
      ocl::build_file(the().context, "opencl_kernels.cl", ocl::non_uniform_option(the().device)));
  return program;
}

cl::Kernel own(const char* name) { return {own_program(), name}; }

cl::Kernel kernel_from(const std::string& source, const std::string& options = "") {
  return {cl::Program(ocl::build(the().context, source, options)), "k"};
}

}  // namespace

const backend::language backend::in_use = language::opencl;

void backend::start(const job& work) {
  const wc::sweep_case covering{{}, 0, work.shape, work.shape, work.shape.block.y > 1 ? 2 : 1};
  static const auto& shared = *new cl::Program(ocl::build_file(the().context, "kernels.h"));
  the().out = buffer_of(ints(work.out_size));
  ocl::launch(the().queue, cl::Kernel(shared, work.kernel.c_str()), ocl::range_of(covering),
              buffer_of(work.in), the().out, work.n);
}

void backend::synchronize() { ocl::synchronize(the().queue); }
ints backend::output() { return ocl::read<int>(the().queue, the().out); }
wc::array_comparison backend::compare_output(const ints& expected) { return wc::compare(output(), expected); }

namespace {

TEST(OpenCl, FitsIntoTheCApi) {
  cl_kernel kernel = clCreateKernel(own_program()(), "store", nullptr);
  cl_mem out = clCreateBuffer(the().context(), CL_MEM_READ_WRITE, 4038, nullptr, nullptr);
  const int index = 1009;
  WC_CL(clSetKernelArg(kernel, 0, sizeof index, &index));
  ocl::set_arg(kernel, 1, sizeof(cl_mem), static_cast<const void*>(&out));
  const std::size_t global[] = {1, 1, 1};
  const std::size_t offset[] = {5, 6, 7};
  cl_event done = nullptr;
  const int line = __LINE__ + 1;
  ocl::enqueue(the().queue(), kernel, {{3, global}, {3, nullptr}, {3, offset}}, {}, &done);
  WC_CL(clWaitForEvents(1, &done));
  const wc::finding found = only_finding();
  EXPECT_EQ(found.message, "`out` (argument 2), index 1009, extent 1009");
  EXPECT_EQ(found.global_id, wc::dims(5, 6, 7));
  EXPECT_CONTAINS(found.report, "in store<global (1, 1, 1), local (1, 1, 1), offset (5, 6, 7)>");
  EXPECT_CONTAINS(found.report, "the buffer has 4,038 bytes");
  EXPECT_CONTAINS(found.report, "opencl_test.cpp:" + std::to_string(line));
  WC_CL(clReleaseEvent(done));
  WC_CL(clReleaseMemObject(out));
  WC_CL(clReleaseKernel(kernel));
}

TEST(OpenCl, KnowsTheSizeOfASubBufferAndOfNone) {
  cl::Buffer whole = buffer_of(ints(100));
  const cl_buffer_region region{0, 10 * sizeof(int)};
  const cl::Buffer part = whole.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  ocl::launch(the().queue, own("store"), {1}, 9, part);
  EXPECT_SILENT();
  ocl::launch(the().queue, own("store"), {1}, 10, part);
  EXPECT_CONTAINS(only_finding().message, "index 10, extent 10");
  ocl::launch(the().queue, own("store"), {1}, 0, cl::Buffer());
  EXPECT_CONTAINS(only_finding().message, "index 0, extent 0");
}

TEST(OpenCl, ChecksLocalAndConstantBuffers) {
  const cl::Buffer out = buffer_of(ints(8));
  const auto reverse = [&](std::size_t constants, auto scratch) {
    ocl::launch(the().queue, own("reverse"), {cl::NDRange(8), cl::NDRange(8)}, buffer_of(ints(constants, 4)),
                scratch, out);
  };
  reverse(8, cl::Local(8 * sizeof(int)));
  EXPECT_EQ(ocl::read<int>(the().queue, out), (ints{11, 10, 9, 8, 7, 6, 5, 4}));
  reverse(7, cl::Local(8 * sizeof(int)));
  EXPECT_EQ(only_finding().message, "`weights` (argument 1), index 7, extent 7");
  reverse(8, ocl::local_bytes{7 * sizeof(int)});
  EXPECT_EQ(taken(&wc::finding::message), strings(2, "`scratch` (argument 2), index 7, extent 7"));
}

TEST(OpenCl, AWorkItemCanAskWhetherItHasFailed) {
  const auto length_of = [](const ints& text) {
    cl::Buffer length = buffer_of({0});
    ocl::launch(the().queue, own("find_end"), {1}, buffer_of(text), length);
    return length;
  };
  EXPECT_EQ(ocl::read<int>(the().queue, length_of({4, 5, -1})), ints{2});
  const cl::Buffer unended = length_of({4, 5, 6});
  EXPECT_CONTAINS(only_finding().message, "index 3, extent 3");
  EXPECT_EQ(ocl::read<int>(the().queue, unended), ints{3});
}

TEST(OpenCl, ComparesPointersAndSplitsOnlyTheLastOperator) {
  ocl::launch(the().queue, own("spell"), {1}, buffer_of({3}), cl::Buffer());
  EXPECT_EQ(taken(&wc::finding::values),
            (strings{"nullptr != 0", "nullptr != nullptr", "6 < 1", "1 == 0", "", "", "3 > 4", "3 >= 5"}));
}

// The second build has a macro that could hide a `return`, so it reports each bad index where it happens.
TEST(OpenCl, ReportsTheSameAtTheExitAsAtOnce) {
  const char* source = R"(
    int fetch(global int* x, int i, WC_HELPER_CHECKS(x)) { return WC_AT(x, i); }
    kernel void k(int which, global int* x, global int* y, WC_CHECKS(x, y)) {
      local int cube[2][3][4];
      WC_AT(y, 0) = 1;
      if (which == 1) WC_AT(x, -1) = 1;
      if (which == 2) WC_AT(x, 0xFFFFFFFFU) = 1;
      if (which == 3) WC_AT(y, -5000000000L) = 1;
      if (which == 4) WC_AT(y, 1UL << 63) = 1;
      if (which == 5) WC_ARRAY_AT(cube, 1, 3U, -2) = 1;
      if (which == 6) fetch(x, 4, WC_PASS(x));
      WC_ASSERT(which != 7);
      if (which == 8) {
        global int2* pairs = (global int2*)x;
        { global int2* x = pairs; WC_AT(x, 2) = 1; }
        return;
      }
      WC_AT(x, which == 0 ? 3 : 9) = 1;
    })";
  const cl::Kernel at_exit = kernel_from(source);
  const cl::Kernel at_once = kernel_from(source, "-DLEAVE=return");
  const strings expected = {"index -1, extent 4",
                            "index 4294967295,",
                            "index -5000000000, extent 1",
                            "index 9223372036854775808,",
                            "cube",
                            "index 4, extent 4",
                            "which != 7",
                            "index 2, extent 2",
                            "index 9, extent 4"};
  const auto run = [](const cl::Kernel& kernel, int which) {
    ocl::launch(the().queue, kernel, {3}, which, buffer_of(ints(4)), buffer_of({0}));
  };
  run(at_exit, 0);
  EXPECT_TRUE(wc::take_findings().empty());
  for (int which = 1; which <= static_cast<int>(expected.size()); ++which) {
    run(at_exit, which);
    const wc::finding kept = only_finding();
    run(at_once, which);
    const wc::finding direct = only_finding();
    EXPECT_CONTAINS(kept.message, expected[which - 1]);
    EXPECT_EQ(std::tie(kept.message, kept.line, kept.count),
              std::tie(direct.message, direct.line, direct.count));
  }
}

TEST(OpenCl, KeepsQueuesApart) {
  const cl::CommandQueue other(the().context, the().device);
  ocl::launch(other, own("store"), {1}, 5, buffer_of({0}));
  ocl::launch(the().queue, own("store"), {1}, 0, buffer_of({0}));
  ocl::synchronize(the().queue);
  EXPECT_NONFATAL_FAILURE(ocl::synchronize(other), "index 5");
}

TEST(OpenCl, LosesNoFailureWhileAnotherThreadCollects) {
  constexpr std::uint64_t kLaunches = 50;
  const cl::Buffer out = buffer_of({0});
  std::thread launcher([&, kernel = own("store")] {
    for (std::uint64_t launch = 0; launch < kLaunches; ++launch)
      ocl::launch(the().queue, kernel, {4}, 1, out);
  });
  std::uint64_t failures = 0;
  const auto collect = [&] {
    for (const wc::finding& found : wc::take_findings()) failures += found.count;
  };
  for (int round = 0; round < 2000; ++round) collect();
  launcher.join();
  collect();
  EXPECT_EQ(failures, 4 * kLaunches);
}

TEST(OpenCl, SynchronousLaunchesReportAtOnceAndTrapsAreRefused) {
  const auto launch = [] { ocl::launch(the().queue, own("store"), {1}, 5, buffer_of({0})); };
  wc::set_synchronous_launches(true);
  EXPECT_NONFATAL_FAILURE(launch(), "index 5");
  wc::set_synchronous_launches(false);
  wc::set_trap_on_failure(true);
  EXPECT_CONTAINS(thrown_by<wc::error>(launch), "cannot trap in OpenCL");
  wc::set_trap_on_failure(false);
}

TEST(OpenClDeathTest, UncollectedFailuresAreReportedAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto launch_and_exit = [] {
    ocl::launch(the().queue, kernel_from("kernel void k(int n, WC_CHECKS()) { WC_ASSERT(n < 5); }"), {1}, 5);
    std::exit(0);
  };
  EXPECT_EXIT(launch_and_exit(), testing::ExitedWithCode(1), "5 < 5.*never collected");
}

TEST(Errors, HaveOpenClsNames) {
#define EXPECT_NAMED(code) EXPECT_EQ(ocl::error_name(code), #code)
  EXPECT_NAMED(CL_SUCCESS);
  EXPECT_NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  EXPECT_NAMED(CL_INVALID_VALUE);
  EXPECT_NAMED(CL_INVALID_DEVICE_PARTITION_COUNT);
  EXPECT_NAMED(CL_PLATFORM_NOT_FOUND_KHR);
  EXPECT_EQ(ocl::error_name(-25), "OpenCL error -25");
  EXPECT_EQ(ocl::error_name(3), "OpenCL error 3");
  EXPECT_CONTAINS(thrown_by<wc::opencl_error>([] { WC_CL(clFinish(nullptr)); }),
                  "`clFinish(nullptr)` failed with CL_INVALID_COMMAND_QUEUE");
}

TEST(Errors, ExplainALaunch) {
  const cl::Buffer out = buffer_of({0});
  const auto refusal = [](const auto&... call) {
    return thrown_by<wc::opencl_error>([&] { ocl::launch(the().queue, call...); });
  };
  const ocl::range one{1};
  EXPECT_CONTAINS(refusal(own("store"), one, 0), "it takes 2 arguments, but was given 1");
  EXPECT_CONTAINS(refusal(own("store"), one, 0.0, out),
                  "CL_INVALID_ARG_SIZE in `store`: `index` (argument 1)");
  EXPECT_CONTAINS(refusal(own("store"), ocl::range{{4, 4}, 4}, 0, out), "have 2, 1 and 0 dimensions");
  EXPECT_CONTAINS(refusal(own("store"), ocl::range{1 << 20, 1 << 20}, 0, out),
                  "a group of this kernel has at most");
  EXPECT_CONTAINS(refusal(own("checks_first"), one), "`out` follows WC_CHECKS");
  EXPECT_CONTAINS(refusal(own("lists_a_stranger"), one, out), "lists `other`, which is no parameter");
  EXPECT_CONTAINS(refusal(own("lists_a_number"), one, 1), "lists `n`, which is no buffer");

  cl::Kernel without_size = own("store");
  without_size.setArg(0, 0);
  without_size.setArg(1, out);
  EXPECT_CONTAINS(thrown_by<wc::opencl_error>([&] { ocl::enqueue(the().queue, without_size, one); }),
                  "with wc::opencl::set_arg");
}

TEST(Build, FailsWithTheUsersLineNumbers) {
  const char* source =
      "kernel void k(global int* out, WC_CHECKS(out)) {\n"
      "  WC_ASSERT(out[0] <\n 3);\n"
      "  out[0] = missing;\n"
      "  WC_ARRAY_AT(out, 0) = 1;\n}";
  const std::string report =
      thrown_by<wc::opencl_error>([&] { cl::Program(ocl::build(the().context, source, "", "my.cl")); });
  EXPECT_CONTAINS(report, "CL_BUILD_PROGRAM_FAILURE");
  EXPECT_CONTAINS(report, "my.cl:4:12");
  EXPECT_CONTAINS(report, "WC_ARRAY_AT needs an array");
  EXPECT_CONTAINS(
      thrown_by<std::system_error>([] { cl::Program(ocl::build_file(the().context, "absent.cl")); }),
      "absent.cl");
}

TEST(Build, TakesAwkwardFilesAndOptions) {
  const auto folder =
      std::filesystem::temp_directory_path() / ("caf\xC3\xA9 cr\xC3\xA8me " + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "the limit.h") << "\xEF\xBB\xBF#define LIMIT size\r\n";
  std::ofstream(folder / "k.cl")
      << "\xEF\xBB\xBF#include \"the limit.h\"\r\n#define value 1\r\n"
         "kernel void k(global type* x, WC_CHECKS(x)) {\r\n"
         "  WC_ASSERT(WC_AT(x, 0) < LIMIT, \"trop \xC3\xA9lev\xC3\xA9\");\r\n} // No line end";
  const cl::Program program(ocl::build_file(the().context, folder / "k.cl", "-Dsize=16 -D type=int -Werror"));
  ocl::launch(the().queue, cl::Kernel(program, "k"), {1}, buffer_of({20}));
  const wc::finding found = only_finding();
  std::filesystem::remove_all(folder);
  EXPECT_EQ(found.message, "`WC_AT(x, 0) < LIMIT` with `20 < 16`: trop \xC3\xA9lev\xC3\xA9");
  EXPECT_EQ(found.file, folder / "k.cl");
  EXPECT_CONTAINS(found.report, "   4 |   WC_ASSERT(");
}

TEST(OpenCl, RunsManyChecksInTheLargestGroup) {
  std::string source = "kernel void k(global int* x, WC_CHECKS(x)) { const int i = get_global_id(0);\n";
  for (int check = 0; check < 12; ++check)
    source += "WC_EXPECT(WC_AT(x, i) != " + std::to_string(check) +
              ", \"at {}\", i); barrier(CLK_GLOBAL_MEM_FENCE);\n";
  const cl::Kernel kernel = kernel_from(source + '}');
  const auto members = static_cast<size_t>(ocl::limits_of(the().queue, kernel).threads);
  ocl::launch(the().queue, kernel, {members, members}, buffer_of(ints(members, 11)));
  EXPECT_EQ(only_finding().count, members);
}

TEST(Build, CanDisableChecks) {
  const cl::Kernel kernel = kernel_from(
      "kernel void k(global int* x, WC_CHECKS(x)) { WC_ASSERT(++x[0] < 0); WC_AT(x, 1) = WC_EXPECT(x[0] < 0) "
      "? 1 : 2; }",
      "-DWC_DISABLE_CHECKS");
  const cl::Buffer x = buffer_of({0, 0});
  ocl::launch(the().queue, kernel, {1}, x);
  EXPECT_EQ(ocl::read<int>(the().queue, x), (ints{0, 2}));
}

wc::sweep_result sweep_of(const char* name) {
  const cl::Kernel kernel = own(name);
  const auto has_elements = [](const wc::sweep_case& c) { return c.count() > 0; };
  return ocl::sweep_for(the().queue, kernel)
      .block(8)
      .max_elements(40)
      .max_cases(60)
      .where(has_elements)
      .search([&](const wc::sweep_case& c) {
        ints expected(c.count());
        std::iota(expected.begin(), expected.end(), 0);
        const cl::Buffer out = buffer_of(ints(c.count(), -1));
        ocl::launch(the().queue, kernel, ocl::range_of(c), out);
        WC_EXPECT_ARRAY_EQ(ocl::read<int>(the().queue, out), expected);
      });
}

TEST(Sweep, FindsAKernelThatForgetsTheWorkOffset) {
  const wc::sweep_result faulty = sweep_of("number_without_offset");
  EXPECT_EQ(faulty.pattern, "work offset != 0");
  EXPECT_CONTAINS(faulty.replay, ",size=1,block=8,work-offset=1 ");
  const wc::sweep_result corrected = sweep_of("number");
  EXPECT_TRUE(corrected) << corrected.report;
}

TEST(Sweep, FindsAKernelThatTakesGroupsToBeUniform) {
  if (ocl::non_uniform_option(the().device).empty()) GTEST_SKIP() << "the device has no non-uniform groups";
  const wc::sweep_result faulty = sweep_of("number_by_local_size");
  EXPECT_CONTAINS(faulty.pattern, "groups are non-uniform");
  EXPECT_CONTAINS(faulty.report, "smallest: n = 9, block 8, grid 2, non-uniform");
  EXPECT_CONTAINS(faulty.replay, ",non-uniform ");
}

}  // namespace
