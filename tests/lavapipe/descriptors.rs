//! Gives a pipeline the buffers, images and push constants of a launch, and reads them back.

use std::collections::BTreeMap;

use ash::vk;
use shoal_systems::reference::environment::*;

use crate::companions::RECORD_SET;
use crate::device::{Mapping, Picture, Submission};
use crate::scene::{Scene, contains, layer_count};

const PUSH_CONSTANT_BYTES: usize = 256;

pub struct Resources {
    pub layout: vk::PipelineLayout,
    pub buffers: Vec<(vk::Buffer, Mapping)>,
    pictures: BTreeMap<Slot, Picture>,
    sets: Vec<vk::DescriptorSet>,
}

fn places(image: &Image, slot: Slot) -> impl Iterator<Item = TexelPlace> {
    let [width, height, depth] = image.size.map(|side| side as i32);
    (0..width * height * depth * layer_count(image) as i32).map(move |number| TexelPlace {
        image: slot,
        coordinates: [number % width, number / width % height, number / (width * height) % depth],
        layer: number / (width * height * depth),
        ..TexelPlace::default()
    })
}

impl Resources {
    pub fn new(submission: &mut Submission, scene: &Scene, point: vk::PipelineBindPoint) -> Self {
        let (device, launch) = (submission.device, &scene.launch);
        let mut bindings = scene.bindings.clone();
        bindings.insert((RECORD_SET, 0), (vk::DescriptorType::STORAGE_BUFFER, 1));
        let mut set_layout = |set: u32| {
            let describe = |(&(_, binding), &(descriptor_type, descriptor_count))| {
                let stage_flags = vk::ShaderStageFlags::ALL;
                vk::DescriptorSetLayoutBinding {
                    binding,
                    descriptor_type,
                    descriptor_count,
                    stage_flags,
                    ..Default::default()
                }
            };
            let own: Vec<_> = bindings.range((set, 0)..(set + 1, 0)).map(describe).collect();
            let created = unsafe {
                device.create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&own),
                    None,
                )
            };
            submission.own(created, ash::Device::destroy_descriptor_set_layout)
        };
        let set_layouts: Vec<_> = (0..=RECORD_SET).map(&mut set_layout).collect();
        let sizes: Vec<_> = bindings
            .values()
            .map(|&(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count })
            .collect();
        let ranges = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::ALL,
            offset: 0,
            size: PUSH_CONSTANT_BYTES as u32,
        }];
        let mut push_constants = launch.push_constants.clone();
        push_constants.resize(PUSH_CONSTANT_BYTES, 0);
        unsafe {
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&set_layouts)
                .push_constant_ranges(&ranges);
            let layout = submission
                .own(device.create_pipeline_layout(&info, None), ash::Device::destroy_pipeline_layout);
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(RECORD_SET + 1).pool_sizes(&sizes);
            let pool = submission
                .own(device.create_descriptor_pool(&info, None), ash::Device::destroy_descriptor_pool);
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts);
            let sets = device.allocate_descriptor_sets(&info).unwrap();
            let buffers = launch.memory.buffers.iter().map(|bytes| submission.buffer(bytes)).collect();
            let mut resources = Self { layout, buffers, pictures: BTreeMap::new(), sets };
            resources.fill_sets(submission, scene);
            device.cmd_bind_descriptor_sets(
                submission.commands,
                point,
                layout,
                0,
                &resources.sets[..RECORD_SET as usize],
                &[],
            );
            device.cmd_push_constants(
                submission.commands,
                layout,
                vk::ShaderStageFlags::ALL,
                0,
                &push_constants,
            );
            resources
        }
    }

    fn fill_sets(&mut self, submission: &mut Submission, Scene { launch, bindings, .. }: &Scene) {
        let clamp = vk::SamplerAddressMode::CLAMP_TO_EDGE;
        let info = vk::SamplerCreateInfo::default().flags(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT);
        let info = info
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .address_mode_u(clamp)
            .address_mode_v(clamp)
            .address_mode_w(clamp);
        let sampler = submission
            .own(unsafe { submission.device.create_sampler(&info, None) }, ash::Device::destroy_sampler);
        for (&(set, binding), &(kind, count)) in bindings {
            for slot in (0..count).map(|index| Slot { set, binding, index }) {
                let buffer = launch
                    .buffers
                    .get(&slot)
                    .map_or(vk::Buffer::null(), |buffer| self.buffers[buffer.0 as usize].0);
                let image_view = launch.images.get(&(set, binding)).map_or(vk::ImageView::null(), |image| {
                    let picture = submission.picture(
                        image.format,
                        (image.shape, image.arrayed),
                        image.size,
                        layer_count(image),
                    );
                    places(image, slot).for_each(|place| {
                        picture.set_texel(
                            place.coordinates,
                            place.layer,
                            image.read(&place, &WrittenTexels::new()),
                        )
                    });
                    self.pictures.entry(slot).or_insert(picture).view
                });
                self.describe(
                    submission,
                    slot,
                    kind,
                    buffer,
                    vk::DescriptorImageInfo { sampler, image_view, image_layout: vk::ImageLayout::GENERAL },
                );
            }
        }
    }

    fn describe(
        &self,
        submission: &Submission,
        slot: Slot,
        kind: vk::DescriptorType,
        buffer: vk::Buffer,
        image: vk::DescriptorImageInfo,
    ) {
        let (buffers, images) =
            ([vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }], [image]);
        let write =
            vk::WriteDescriptorSet::default().dst_set(self.sets[slot.set as usize]).dst_binding(slot.binding);
        let write = write
            .dst_array_element(slot.index)
            .descriptor_type(kind)
            .buffer_info(&buffers)
            .image_info(&images);
        unsafe { submission.device.update_descriptor_sets(&[write], &[]) }
    }

    /// Binds the buffer in which a geometry shader records vertices.
    pub fn add_record(&self, submission: &mut Submission, size: usize) -> Mapping {
        let (buffer, mapping) = submission.buffer(&vec![0; size]);
        let (slot, point) = (Slot { set: RECORD_SET, ..Slot::default() }, vk::PipelineBindPoint::GRAPHICS);
        self.describe(submission, slot, vk::DescriptorType::STORAGE_BUFFER, buffer, Default::default());
        let sets = &self.sets[RECORD_SET as usize..];
        unsafe {
            submission.device.cmd_bind_descriptor_sets(
                submission.commands,
                point,
                self.layout,
                RECORD_SET,
                sets,
                &[],
            )
        };
        mapping
    }

    /// A write that changes nothing cannot be seen, nor can one outside its image, so `expected` stands in for those.
    pub fn effects(&self, launch: &Launch, expected: &WrittenTexels) -> Effects {
        let mut effects = Effects::before(launch);
        for (bytes, (_, mapping)) in effects.memory.buffers.iter_mut().zip(&self.buffers) {
            *bytes = mapping.read(0, bytes.len());
        }
        for (&slot, picture) in &self.pictures {
            let image = &launch.images[&(slot.set, slot.binding)];
            effects
                .texels
                .extend(expected.iter().filter(|(place, _)| place.image == slot && !contains(image, place)));
            for place in places(image, slot) {
                let texel = image.format.complete(picture.texel(place.coordinates, place.layer));
                if expected.contains_key(&place) || texel != image.read(&place, &WrittenTexels::new()) {
                    effects.texels.insert(place, texel);
                }
            }
        }
        effects
    }
}
