find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_debuginfo ${sources})
warpcheck_optimise_lightly(warpcheck_debuginfo)
target_link_libraries(warpcheck_debuginfo PUBLIC warpcheck_ptx PRIVATE PkgConfig::ELFUTILS ${CMAKE_DL_LIBS})
