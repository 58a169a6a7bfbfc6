<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared memory segment is smaller than one large image, so best-effort frames
  get lost. For the publisher and the subscribers alike:

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml

  This adds a transport and leaves discovery, and ROS_AUTOMATIC_DISCOVERY_RANGE, as they are.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_images</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_images</transport_id>
      </userTransports>
      <sendSocketBufferSize>16777216</sendSocketBufferSize>
      <listenSocketBufferSize>16777216</listenSocketBufferSize>
    </rtps>
  </participant>
</profiles>
