<?xml version="1.0"?>
<package format="3">
  <name>a_voxreg_user</name>
  <version>0.1.0</version>
  <description>Sorts before voxreg by name, so only its dependency can order the build</description>
  <maintainer email="none@voxreg.invalid">the voxreg authors</maintainer>
  <license>BSD-3-Clause</license>

  <buildtool_depend>cmake</buildtool_depend>
  <depend>voxreg</depend>

  <export>
    <build_type>cmake</build_type>
  </export>
</package>
