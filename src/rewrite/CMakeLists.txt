find_package(fmt REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
warpcheck_layer(warpcheck_rewrite ${sources})
target_compile_options(warpcheck_rewrite PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(warpcheck_rewrite PUBLIC warpcheck_ptx PRIVATE fmt::fmt-header-only)
