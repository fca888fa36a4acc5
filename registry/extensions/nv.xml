<?xml version="1.0" encoding="UTF-8"?>
<registry>
  <comment>Queries that NVIDIA's driver answers and cl.xml lacks.</comment>
  <extensions>
    <extension name="cl_nv_device_attribute_query">
      <require comment="cl_device_info">
        <enum value="0x4007" name="CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV"/>
        <enum value="0x4008" name="CL_DEVICE_PCI_BUS_ID_NV"/>
        <enum value="0x4009" name="CL_DEVICE_PCI_SLOT_ID_NV"/>
        <enum value="0x400A" name="CL_DEVICE_PCI_DOMAIN_ID_NV"/>
      </require>
    </extension>
  </extensions>
</registry>
