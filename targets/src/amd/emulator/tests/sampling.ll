; A fragment shader in Shoal's ABI for `graphics.rs`. LLVM chooses the order of the address registers,
; and where whole-quad mode is needed.
define amdgpu_ps void @main(<4 x i32> inreg %scratch, ptr addrspace(4) inreg %root, ptr addrspace(4) inreg %set,
    i64 inreg %set1, i64 inreg %set2, i64 inreg %set3, i32 inreg %mask, <2 x float> %at_sample, <2 x float> %at_center) {
  %i = extractelement <2 x float> %at_center, i32 0
  %j = extractelement <2 x float> %at_center, i32 1
  %s = call float @interpolate_x(float %i, float %j, i32 %mask)
  %t = call float @interpolate_y(float %i, float %j, i32 %mask)
  %image = load <8 x i32>, ptr addrspace(4) %set
  %sampler_place = getelementptr i8, ptr addrspace(4) %set, i32 32
  %sampler = load <4 x i32>, ptr addrspace(4) %sampler_place
  %biased = call float @llvm.amdgcn.image.sample.c.b.cl.o.2darray.f32.f32.f32(i32 1, i32 575, float 0.5, float 0.25,
    float %s, float %t, float 2.0, float 1.5, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %graded = call float @llvm.amdgcn.image.sample.d.2darray.f32.f32.f32(i32 4, float 1.0, float 2.0, float 3.0, float 4.0,
    float %s, float %t, float 1.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %gathered = call <4 x float> @llvm.amdgcn.image.gather4.l.2darray.v4f32.f32(i32 2, float %s, float %t, float 1.0,
    float 3.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %last = extractelement <4 x float> %gathered, i32 3
  %loaded = call float @llvm.amdgcn.image.load.mip.2darray.f32.i32(i32 8, i32 5, i32 6, i32 2, i32 1, <8 x i32> %image, i32 0, i32 0)
  %keep = fcmp olt float %s, 3.0
  call void @llvm.amdgcn.kill(i1 %keep)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %biased, float %graded, float %last, float %loaded, i1 true, i1 true)
  ret void
}
