# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_SHOAL_IS && cmake --build build

cmake_minimum_required(VERSION 3.20)
project(ShoalExamples C CXX)

find_package(Shoal 0.1 REQUIRED)

add_executable(statistics statistics.c)
target_link_libraries(statistics PRIVATE Shoal::shared)

add_executable(optimize optimize.cpp)
target_link_libraries(optimize PRIVATE Shoal::static)
