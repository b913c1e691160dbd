find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp isa/*.cpp)
warpcheck_layer(warpcheck_machine ${sources})
target_link_libraries(warpcheck_machine PUBLIC warpcheck_ptx Threads::Threads)
# Registers are untyped, and only the PTX may fuse a multiply with an add. The last two let float loops vectorise.
target_compile_options(warpcheck_machine PUBLIC -fno-strict-aliasing
                       PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
