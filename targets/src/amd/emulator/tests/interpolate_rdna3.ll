; The start of `sampling.ll` on RDNA3.
define internal float @interpolate_x(float %i, float %j, i32 %mask) alwaysinline {
  %loaded = call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 %mask)
  %part = call float @llvm.amdgcn.interp.inreg.p10(float %loaded, float %i, float %loaded)
  %value = call float @llvm.amdgcn.interp.inreg.p2(float %loaded, float %j, float %part)
  ret float %value
}
define internal float @interpolate_y(float %i, float %j, i32 %mask) alwaysinline {
  %loaded = call float @llvm.amdgcn.lds.param.load(i32 1, i32 0, i32 %mask)
  %part = call float @llvm.amdgcn.interp.inreg.p10(float %loaded, float %i, float %loaded)
  %value = call float @llvm.amdgcn.interp.inreg.p2(float %loaded, float %j, float %part)
  ret float %value
}
