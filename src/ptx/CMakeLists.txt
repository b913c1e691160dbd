find_package(PkgConfig REQUIRED)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd liblz4)

warpcheck_layer(warpcheck_ptx body_parser.cpp contraction.cpp declarations.cpp expressions.cpp fatbin.cpp
                lexer.cpp module.cpp types.cpp)
target_link_libraries(warpcheck_ptx PRIVATE PkgConfig::COMPRESSION)
