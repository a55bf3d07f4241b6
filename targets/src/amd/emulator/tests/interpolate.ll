; The start of `sampling.ll` before RDNA3.
define internal float @interpolate_x(float %i, float %j, i32 %mask) alwaysinline {
  %part = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %mask)
  %value = call float @llvm.amdgcn.interp.p2(float %part, float %j, i32 0, i32 0, i32 %mask)
  ret float %value
}
define internal float @interpolate_y(float %i, float %j, i32 %mask) alwaysinline {
  %part = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %mask)
  %value = call float @llvm.amdgcn.interp.p2(float %part, float %j, i32 1, i32 0, i32 %mask)
  ret float %value
}
