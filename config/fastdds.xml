<?xml version="1.0" encoding="UTF-8"?>
<!--
  For a camera's process. Fast DDS sends through the publisher's shared memory, which by default is
  smaller than one large image, so frames get lost. Our simulator loads this by itself.

    export FASTDDS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml   # from Kilted on
    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml  # Humble and Jazzy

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
