find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# What reads records. It holds no state, so tests can link it beside the library.
warpcheck_layer(warpcheck_records payload.cpp spelling.cpp opencl/exits.cpp opencl/source.cpp opencl/tokens.cpp)
target_include_directories(warpcheck_records PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(warpcheck_records PRIVATE fmt::fmt-header-only)

# Drivers compile OpenCL C at run time, so the library carries its share as text.
set(headers "${PROJECT_SOURCE_DIR}/include/warpcheck/detail")
set(prelude "")
foreach(part "${headers}/record.h" "${headers}/queue_log.h" opencl/language.cl "${headers}/payload_writer.h"
             "${headers}/record_writer.h" "${headers}/work_item_writer.h" opencl/each.cl opencl/values.cl
             opencl/recording.cl opencl/checks.cl opencl/keeping.cl opencl/indexing.cl)
  file(READ "${part}" text)
  string(APPEND prelude "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${part}")
endforeach()
configure_file(opencl/prelude.hpp.in generated/library/opencl/prelude.hpp @ONLY)

# Shared, so that a process has one list of modules and one set of failures however many of its libraries
# hold checks. It links no CUDA, OpenCL or SYCL: it calls the program's own.
add_library(warpcheck SHARED
  categories.cpp compare.cpp decoder.cpp delivery.cpp host_checks.cpp launches.cpp primes.cpp sizes.cpp sudden_exit.cpp
  testing.cpp test_process.cpp sweep/cases.cpp sweep/pattern.cpp sweep/search.cpp sweep/text.cpp
  cuda/channel.cpp cuda/devices.cpp cuda/errors.cpp cuda/launching.cpp queue_log.cpp
  opencl/calls.cpp opencl/launching.cpp opencl/limits.cpp opencl/programs.cpp opencl/queues.cpp opencl/signature.cpp
  sycl/queues.cpp)
add_library(warpcheck::warpcheck ALIAS warpcheck)
warpcheck_configure(warpcheck)
warpcheck_compile_by_folder(warpcheck)
target_compile_features(warpcheck INTERFACE cxx_std_17 cuda_std_17)
target_include_directories(warpcheck PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                            "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_include_directories(warpcheck PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(warpcheck PRIVATE warpcheck_records warpcheck_report fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})
# Its exit handler must stay loaded, and its copy of fmt must not meet the program's.
target_link_options(warpcheck PRIVATE "LINKER:-z,nodelete" "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(warpcheck PROPERTIES
  VERSION "${PROJECT_VERSION}"
  SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")

# GoogleTest is the user's to find or fetch, in whatever version.
add_library(warpcheck_gtest INTERFACE)
add_library(warpcheck::gtest ALIAS warpcheck_gtest)
target_link_libraries(warpcheck_gtest INTERFACE warpcheck "$<TARGET_NAME_IF_EXISTS:GTest::gtest>")
set_target_properties(warpcheck_gtest PROPERTIES EXPORT_NAME gtest)

# The user's own find_package(OpenCL) says which loader, if it is not the system's.
add_library(warpcheck_opencl INTERFACE)
add_library(warpcheck::opencl ALIAS warpcheck_opencl)
target_link_libraries(warpcheck_opencl INTERFACE warpcheck "$<IF:$<TARGET_EXISTS:OpenCL::OpenCL>,OpenCL::OpenCL,-lOpenCL>")
set_target_properties(warpcheck_opencl PROPERTIES EXPORT_NAME opencl)

# For a project whose C++ compiler is DPC++.
add_library(warpcheck_sycl INTERFACE)
add_library(warpcheck::sycl ALIAS warpcheck_sycl)
target_link_libraries(warpcheck_sycl INTERFACE warpcheck)
target_compile_options(warpcheck_sycl INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fsycl>")
target_link_options(warpcheck_sycl INTERFACE -fsycl)
set_target_properties(warpcheck_sycl PROPERTIES EXPORT_NAME sycl)
