find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# What reads records. It holds no state, so tests can link it beside the library.
warpcheck_layer(warpcheck_records payload.cpp spelling.cpp)
target_include_directories(warpcheck_records PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(warpcheck_records PRIVATE fmt::fmt-header-only)

# Shared, so that a process has one list of modules and one set of failures however many of its libraries
# hold checks. It links no CUDA: it calls the program's own runtime.
add_library(warpcheck SHARED
  categories.cpp compare.cpp decoder.cpp delivery.cpp host_checks.cpp launches.cpp primes.cpp sizes.cpp
  testing.cpp test_process.cpp sweep/cases.cpp sweep/pattern.cpp sweep/search.cpp sweep/text.cpp
  cuda/channel.cpp cuda/devices.cpp cuda/errors.cpp cuda/launching.cpp)
add_library(warpcheck::warpcheck ALIAS warpcheck)
warpcheck_configure(warpcheck)
target_compile_features(warpcheck INTERFACE cxx_std_17 cuda_std_17)
target_include_directories(warpcheck PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                            "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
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
