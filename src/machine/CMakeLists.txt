find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  file(GLOB native CONFIGURE_DEPENDS native/*.cpp)
  list(APPEND sources ${native})
endif()
warpcheck_layer(warpcheck_machine ${sources})
# Added afterwards, so that each is compiled alone: together they would make one long job.
file(GLOB instructions CONFIGURE_DEPENDS isa/*.cpp)
target_sources(warpcheck_machine PRIVATE ${instructions})
target_link_libraries(warpcheck_machine PUBLIC warpcheck_ptx Threads::Threads)
# Registers are untyped, and only the PTX may fuse a multiply with an add. The last two let float loops vectorise.
# Functions that take vectors are always inlined, so the warning about how vectors are passed does not apply.
target_compile_options(warpcheck_machine PUBLIC -fno-strict-aliasing -Wno-psabi
                       PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
