find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_loader ${sources})
target_link_libraries(warpcheck_loader PUBLIC warpcheck_report PRIVATE PkgConfig::ELFUTILS)

# These define functions of the C library, so only what is preloaded may have them.
file(GLOB sources CONFIGURE_DEPENDS interposed/*.cpp)
add_library(warpcheck_interposed OBJECT ${sources})
warpcheck_configure(warpcheck_interposed)
warpcheck_compile_by_folder(warpcheck_interposed)
warpcheck_optimise_lightly(warpcheck_interposed)
# ThreadSanitizer calls sigaction before it is ready for code that it has instrumented.
set_source_files_properties(fault_signals.cpp interposed/signals.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
target_link_libraries(warpcheck_interposed PUBLIC warpcheck_loader ${CMAKE_DL_LIBS})
