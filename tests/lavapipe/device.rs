//! Lavapipe, and the objects of one submission to it. All memory is mapped, and all images are linear.

use ash::vk;
use shoal_components::Scalar;
use shoal_systems::reference::environment::{Shape, TexelFormat};

pub struct Lavapipe {
    pub device: ash::Device,
    pub subgroup_size: usize,
    /// It keeps the loader loaded.
    _entry: ash::Entry,
}

impl Lavapipe {
    /// With every feature that it has.
    pub fn open() -> Option<Self> {
        unsafe {
            let entry = ash::Entry::load().ok()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance = entry
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)
                .ok()?;
            let (physical, subgroup_size) =
                instance.enumerate_physical_devices().ok()?.into_iter().find_map(|physical| {
                    let mut facts = vk::PhysicalDeviceVulkan11Properties::default();
                    let mut driver = vk::PhysicalDeviceDriverProperties::default();
                    instance.get_physical_device_properties2(
                        physical,
                        &mut vk::PhysicalDeviceProperties2::default()
                            .push_next(&mut facts)
                            .push_next(&mut driver),
                    );
                    (driver.driver_id == vk::DriverId::MESA_LLVMPIPE)
                        .then_some((physical, facts.subgroup_size as usize))
                })?;
            let mut first = vk::PhysicalDeviceVulkan11Features::default();
            let mut second = vk::PhysicalDeviceVulkan12Features::default();
            let mut third = vk::PhysicalDeviceVulkan13Features::default();
            let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
            let mut cubes = vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT::default();
            let features =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut first).push_next(&mut second);
            let mut features =
                features.push_next(&mut third).push_next(&mut robustness).push_next(&mut cubes);
            instance.get_physical_device_features2(physical, &mut features);
            let extensions =
                [ash::ext::robustness2::NAME.as_ptr(), ash::ext::non_seamless_cube_map::NAME.as_ptr()];
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            let device = instance.create_device(physical, &info.push_next(&mut features), None).ok()?;
            Some(Self { device, subgroup_size, _entry: entry })
        }
    }
}

/// Valid until its submission is dropped.
#[derive(Clone, Copy)]
pub struct Mapping {
    start: *mut u8,
    size: usize,
}

impl Mapping {
    pub fn read(self, offset: usize, size: usize) -> Vec<u8> {
        unsafe { std::slice::from_raw_parts(self.start, self.size)[offset..][..size].to_vec() }
    }

    pub fn write(self, offset: usize, bytes: &[u8]) {
        unsafe {
            std::slice::from_raw_parts_mut(self.start, self.size)[offset..][..bytes.len()]
                .copy_from_slice(bytes)
        }
    }

    pub fn word(self, offset: usize) -> u32 {
        u32::from_le_bytes(self.read(offset, 4).try_into().unwrap())
    }
}

#[derive(Clone, Copy)]
pub struct Picture {
    pub view: vk::ImageView,
    pub format: vk::Format,
    channels: usize,
    mapping: Mapping,
    layout: vk::SubresourceLayout,
}

impl Picture {
    fn offset(&self, [x, y, z]: [i32; 3], layer: i32) -> usize {
        let vk::SubresourceLayout { offset, row_pitch, depth_pitch, array_pitch, .. } = self.layout;
        (offset + y as u64 * row_pitch + z as u64 * depth_pitch + layer as u64 * array_pitch) as usize
            + x as usize * 4 * self.channels
    }

    pub fn texel(&self, coordinates: [i32; 3], layer: i32) -> [u32; 4] {
        let start = self.offset(coordinates, layer);
        std::array::from_fn(
            |channel| if channel < self.channels { self.mapping.word(start + 4 * channel) } else { 0 },
        )
    }

    pub fn set_texel(&self, coordinates: [i32; 3], layer: i32, texel: [u32; 4]) {
        self.mapping.write(
            self.offset(coordinates, layer),
            texel.map(u32::to_le_bytes)[..self.channels].as_flattened(),
        );
    }
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;

pub struct Submission<'a> {
    pub device: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    destructors: Vec<Destructor>,
}

impl<'a> Submission<'a> {
    pub fn begin(device: &'a ash::Device) -> Self {
        let mut submission = Self { device, commands: vk::CommandBuffer::null(), destructors: Vec::new() };
        unsafe {
            let pool = submission.own(
                device.create_command_pool(&Default::default(), None),
                ash::Device::destroy_command_pool,
            );
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            submission.commands = device.allocate_command_buffers(&info).unwrap()[0];
            device.begin_command_buffer(submission.commands, &Default::default()).unwrap();
        }
        submission
    }

    pub fn own<T: Copy + 'static>(
        &mut self,
        created: ash::prelude::VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
    ) -> T {
        let object = created.unwrap();
        self.destructors.push(Box::new(move |device| unsafe { destroy(device, object, None) }));
        object
    }

    /// Lavapipe has one type of memory.
    fn memory(&mut self, needs: vk::MemoryRequirements) -> (vk::DeviceMemory, Mapping) {
        unsafe {
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
            let memory = self.own(self.device.allocate_memory(&info, None), ash::Device::free_memory);
            let start = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap().cast();
            (memory, Mapping { start, size: needs.size as usize })
        }
    }

    pub fn buffer(&mut self, bytes: &[u8]) -> (vk::Buffer, Mapping) {
        use vk::BufferUsageFlags as Usage;
        unsafe {
            let usage = Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER;
            let info = vk::BufferCreateInfo::default().size(bytes.len().max(4) as u64).usage(usage);
            let buffer = self.own(self.device.create_buffer(&info, None), ash::Device::destroy_buffer);
            let (memory, mapping) = self.memory(self.device.get_buffer_memory_requirements(buffer));
            self.device.bind_buffer_memory(buffer, memory, 0).unwrap();
            mapping.write(0, bytes);
            (buffer, mapping)
        }
    }

    /// `layers` counts each face of a cube.
    pub fn picture(
        &mut self,
        format: TexelFormat,
        (shape, arrayed): (Shape, bool),
        [width, height, depth]: [u32; 3],
        layers: u32,
    ) -> Picture {
        use vk::{ImageType as Type, ImageUsageFlags as Usage, ImageViewType as View};
        let (ty, views) = match shape {
            Shape::Line => (Type::TYPE_1D, [View::TYPE_1D, View::TYPE_1D_ARRAY]),
            Shape::Plane => (Type::TYPE_2D, [View::TYPE_2D, View::TYPE_2D_ARRAY]),
            Shape::Volume => (Type::TYPE_3D, [View::TYPE_3D; 2]),
            Shape::Cube => (Type::TYPE_2D, [View::CUBE, View::CUBE_ARRAY]),
        };
        let kind = [Scalar::Unsigned, Scalar::Signed, Scalar::Float]
            .iter()
            .position(|&kind| kind == format.kind)
            .unwrap();
        let (channels, format) = (
            format.channels,
            vk::Format::from_raw(vk::Format::R32_UINT.as_raw() + (3 * (format.channels - 1) + kind) as i32),
        );
        let info = vk::ImageCreateInfo {
            flags: if shape == Shape::Cube {
                vk::ImageCreateFlags::CUBE_COMPATIBLE
            } else {
                Default::default()
            },
            image_type: ty,
            format,
            extent: vk::Extent3D { width, height, depth },
            mip_levels: 1,
            array_layers: layers,
            samples: vk::SampleCountFlags::TYPE_1,
            tiling: vk::ImageTiling::LINEAR,
            usage: Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT,
            initial_layout: vk::ImageLayout::PREINITIALIZED,
            ..Default::default()
        };
        let aspect_mask = vk::ImageAspectFlags::COLOR;
        let whole =
            vk::ImageSubresourceRange::default().aspect_mask(aspect_mask).level_count(1).layer_count(layers);
        unsafe {
            let image = self.own(self.device.create_image(&info, None), ash::Device::destroy_image);
            let (memory, mapping) = self.memory(self.device.get_image_memory_requirements(image));
            self.device.bind_image_memory(image, memory, 0).unwrap();
            let barrier = vk::ImageMemoryBarrier2::default().image(image).subresource_range(whole);
            let barriers = [barrier.old_layout(info.initial_layout).new_layout(vk::ImageLayout::GENERAL)];
            self.device.cmd_pipeline_barrier2(
                self.commands,
                &vk::DependencyInfo::default().image_memory_barriers(&barriers),
            );
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(views[usize::from(arrayed)]);
            let view = self.device.create_image_view(&info.format(format).subresource_range(whole), None);
            let layout = self.device.get_image_subresource_layout(
                image,
                vk::ImageSubresource::default().aspect_mask(aspect_mask),
            );
            Picture {
                view: self.own(view, ash::Device::destroy_image_view),
                format,
                channels,
                mapping,
                layout,
            }
        }
    }

    pub fn submit(&self) {
        unsafe {
            self.device.end_command_buffer(self.commands).unwrap();
            let (queue, commands) = (self.device.get_device_queue(0, 0), [self.commands]);
            self.device
                .queue_submit(
                    queue,
                    &[vk::SubmitInfo::default().command_buffers(&commands)],
                    vk::Fence::null(),
                )
                .unwrap();
            self.device.queue_wait_idle(queue).unwrap();
        }
    }
}

impl Drop for Submission<'_> {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy(self.device));
    }
}
