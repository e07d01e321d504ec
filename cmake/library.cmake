# libsampan, for programs without Python: build the target `libsampan`, and install the component `library`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(libsampan STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:sampan>
            $<$<BOOL:${SAMPAN_CUDA}>:$<TARGET_OBJECTS:sampan_cuda>>)
set_target_properties(libsampan PROPERTIES OUTPUT_NAME sampan)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/sampan)
configure_package_config_file(cmake/sampan-config.cmake.in sampan-config.cmake INSTALL_DESTINATION ${package}
                              PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
install(TARGETS libsampan COMPONENT library EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_BINARY_DIR}/sampan-config.cmake DESTINATION ${package} COMPONENT library EXCLUDE_FROM_ALL)

# The headers that sampan.h reaches, made to find each other under sampan/, so that none is taken for a user's own.
install(CODE "set(roots [[${PROJECT_SOURCE_DIR}/src;${generated}]])\nset(folder [[${CMAKE_INSTALL_INCLUDEDIR}]])"
        COMPONENT library EXCLUDE_FROM_ALL)
install(CODE [[
  cmake_policy(VERSION 3.24)
  set(pending sampan.h)
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST done)
      continue()
    endif()
    list(APPEND done ${header})
    find_file(path_of_${header} ${header} PATHS ${roots} NO_DEFAULT_PATH NO_CACHE REQUIRED)
    file(READ ${path_of_${header}} text)
    string(REGEX MATCHALL "#include \"[^\"]+" included "${text}")
    list(TRANSFORM included REPLACE "#include \"" "")
    list(APPEND pending ${included})
    string(REPLACE "#include \"" "#include \"sampan/" text "${text}")
    file(WRITE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${folder}/sampan/${header}" "${text}")
  endwhile()
]] COMPONENT library EXCLUDE_FROM_ALL)
